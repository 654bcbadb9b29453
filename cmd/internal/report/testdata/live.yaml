# The cluster before the plan of app.yaml.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: web
  namespace: shop
  managedFields:
  - manager: kubectl-set
    operation: Update
    fieldsV1:
      f:spec:
        f:template:
          f:spec:
            f:containers:
              k:{"name":"web"}:
                f:env:
                  .: {}
                  k:{"name":"DEBUG"}: {.: {}, f:name: {}, f:value: {}}
spec:
  minReadySeconds: 5
  replicas: 2
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec:
      containers:
      - name: web
        image: mirror.example.com/web:1
        env: [{name: DEBUG, value: "1"}]
      - name: cache
        image: mirror.example.com/cache:1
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
      gzip off;
      charset utf-8;
      etag on;
      expires 1h;
    }
---
apiVersion: v1
kind: Secret
metadata: {name: login, namespace: shop}
data: {user: Y2FuYXJ5LXVzZXI=, password: Y2FuYXJ5LW9sZA==}
---
apiVersion: batch/v1
kind: Job
metadata:
  name: migrate
  namespace: shop
  annotations: {kapp.k14s.io/update-strategy: always-replace, kapp.k14s.io/change-group: schema}
spec: {template: {spec: {containers: [{name: migrate, image: "mirror.example.com/migrate:1"}]}}}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: uploads, namespace: shop}
spec: {accessModes: [ReadWriteOnce]}
---
apiVersion: v1
kind: ServiceAccount
metadata: {name: web, namespace: shop}
