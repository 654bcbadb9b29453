apiVersion: v1
kind: Pod
metadata: {name: web}
spec:
  containers:
  - {name: latest, image: "nginx:latest"}
  - {name: no-tag, image: "registry.example.com:5000/web"}
  - {name: version, image: "nginx:1.27"}
  - {name: digest, image: "nginx:latest@sha256:0123"}
