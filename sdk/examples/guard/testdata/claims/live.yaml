apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: orders}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: scratch, annotations: {guard.example.com/disposable: ""}}
---
apiVersion: v1
kind: Pod
metadata: {name: old}
spec: {containers: [{name: old, image: "nginx:latest"}]}
