apiVersion: apps/v1
kind: Deployment
metadata: {name: web, namespace: shop, annotations: {example.com/canary: trial}}
spec: {template: {spec: {containers: [{name: web, image: "web:2"}]}}}
