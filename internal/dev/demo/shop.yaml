apiVersion: v1
kind: ConfigMap
metadata:
  name: settings
  annotations:
    kapp.k14s.io/versioned: ""
data:
  greeting: Hello
  currency: EUR
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: web
spec:
  replicas: 2
  selector:
    matchLabels: {role: web}
  template:
    metadata:
      labels: {role: web}
    spec:
      containers:
      - name: web
        image: nginx:1.27
        envFrom:
        - configMapRef: {name: settings}
---
apiVersion: v1
kind: Service
metadata:
  name: web
spec:
  selector: {role: web}
  ports:
  - port: 80
