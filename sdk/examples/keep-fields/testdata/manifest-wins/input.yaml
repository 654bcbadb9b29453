apiVersion: example.com/v1
kind: Database
metadata: {name: orders, namespace: shop}
spec: {storage: 20Gi}
