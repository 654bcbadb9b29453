apiVersion: apps/v1
kind: Deployment
metadata: {name: web, namespace: shop}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: web, namespace: blog}
---
apiVersion: batch/v1
kind: Job
metadata: {name: migrate, namespace: shop, labels: {app.kubernetes.io/component: migration}}
---
apiVersion: batch/v1
kind: Job
metadata: {name: warm-cache, namespace: shop}
