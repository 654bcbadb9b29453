objects:
- apiVersion: example.com/v1
  kind: Database
  metadata:
    annotations:
      operator.example.com/primary: orders-2
    name: orders
    namespace: shop
  spec:
    backup:
      id: 9007199254740993
    storage: 20Gi
