apiVersion: source.toolkit.fluxcd.io/v1
kind: GitRepository
metadata: {name: shop, namespace: flux}
spec:
  secretRef: {name: deploy-key}
  proxySecretRef: {name: proxy, namespace: network}
---
apiVersion: example.com/v1
kind: Database
metadata: {name: orders, namespace: shop}
spec:
  tlsSecretName: orders-tls
  scripts:
  - configMapKeyRef: {name: schema, key: init.sql}
---
# davit knows the references of built-in kinds by itself.
apiVersion: v1
kind: Pod
metadata: {name: web, namespace: shop}
spec: {volumes: [{name: tls, secret: {secretName: web-tls}}]}
