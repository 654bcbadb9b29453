---
# update: deployment/web (apps/v1) namespace: shop
apiVersion: apps/v1
kind: Deployment
metadata:
  annotations:
    davit.dev/fingerprint: 49d81badd268f9345eb87dc78e35b0af
    kapp.k14s.io/change-rule: upsert after upserting schema
    kapp.k14s.io/identity: v1;shop/apps/Deployment/web;apps/v1
  name: web
  namespace: shop
spec:
  replicas: 2
  selector:
    matchLabels:
      app: web
  template:
    metadata:
      labels:
        app: web
    spec:
      containers:
      - image: mirror.example.com/web:1
        name: web
      - image: mirror.example.com/cache:2
        name: cache
---
# update: configmap/site (v1) namespace: shop
apiVersion: v1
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
kind: ConfigMap
metadata:
  annotations:
    davit.dev/fingerprint: ce103f6087f7f0166067659175b08e29
    kapp.k14s.io/identity: v1;shop//ConfigMap/site;v1
  name: site
  namespace: shop
---
# update: secret/login (v1) namespace: shop
apiVersion: v1
kind: Secret
metadata:
  annotations:
    kapp.k14s.io/identity: v1;shop//Secret/login;v1
  name: login
  namespace: shop
stringData:
  password: <-- value not shown (#3)
  user: <-- value not shown (#2)
---
# update: job/migrate (batch/v1) namespace: shop (strategy: always-replace)
apiVersion: batch/v1
kind: Job
metadata:
  annotations:
    davit.dev/fingerprint: b487b31c04e6940ff28a91c2915d06ef
    kapp.k14s.io/change-group: schema
    kapp.k14s.io/identity: v1;shop/batch/Job/migrate;batch/v1
    kapp.k14s.io/update-strategy: always-replace
  name: migrate
  namespace: shop
spec:
  template:
    spec:
      containers:
      - image: mirror.example.com/migrate:2
        name: migrate
---
# create: service/web (v1) namespace: shop
apiVersion: v1
kind: Service
metadata:
  annotations:
    davit.dev/fingerprint: ba12b497644aa2fe293bba93faca5d9d
    kapp.k14s.io/identity: v1;shop//Service/web;v1
  name: web
  namespace: shop
spec:
  ports:
  - port: 80
---
# delete: persistentvolumeclaim/uploads (v1) namespace: shop
