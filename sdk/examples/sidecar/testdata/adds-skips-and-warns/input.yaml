apiVersion: apps/v1
kind: Deployment
metadata: {name: web}
spec: {template: {spec: {containers: [{name: web, image: "web:1"}]}}}
---
apiVersion: v1
kind: Pod
metadata: {name: opted-out, annotations: {sidecar.example.com/skip: ""}}
spec: {containers: [{name: debug, image: "debug:1"}]}
---
apiVersion: v1
kind: Pod
metadata: {name: has-its-own}
spec: {containers: [{name: logs, image: "logs:0"}]}
