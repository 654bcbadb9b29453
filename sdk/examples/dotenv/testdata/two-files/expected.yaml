objects:
- apiVersion: v1
  kind: Secret
  metadata:
    name: login
  stringData:
    URL: postgres://db?sslmode=require
    USER: shop
- apiVersion: v1
  kind: Secret
  metadata:
    name: smtp
  stringData:
    PORT: "587"
