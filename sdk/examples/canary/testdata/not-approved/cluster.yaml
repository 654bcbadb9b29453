apiVersion: apps/v1
kind: Deployment
metadata: {name: trial, namespace: shop, annotations: {example.com/approved: "web:1"}}
