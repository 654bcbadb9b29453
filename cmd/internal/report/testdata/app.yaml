apiVersion: apps/v1
kind: Deployment
metadata:
  name: web
  namespace: shop
  annotations: {kapp.k14s.io/change-rule: upsert after upserting schema}
spec:
  minReadySeconds: 5
  replicas: 2
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec:
      containers:
      - name: web
        image: example.com/web:1
      - name: cache
        image: example.com/cache:2
---
apiVersion: v1
kind: ConfigMap
metadata: {name: site, namespace: shop}
data:
  nginx.conf: |
    server {
      listen 80;
      root /srv;
      index index.html;
      gzip on;
      charset utf-8;
      etag on;
      expires 1h;
    }
---
apiVersion: v1
kind: Secret
metadata: {name: login, namespace: shop}
stringData: {user: canary-user, password: canary-new}
---
apiVersion: batch/v1
kind: Job
metadata:
  name: migrate
  namespace: shop
  annotations: {kapp.k14s.io/update-strategy: always-replace, kapp.k14s.io/change-group: schema}
spec: {template: {spec: {containers: [{name: migrate, image: "example.com/migrate:2"}]}}}
---
apiVersion: v1
kind: Service
metadata: {name: web, namespace: shop}
spec: {ports: [{port: 80}]}
---
apiVersion: v1
kind: ServiceAccount
metadata: {name: web, namespace: shop}
