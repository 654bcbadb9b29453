apiVersion: example.com/v1
kind: Database
metadata:
  name: orders
  namespace: shop
  annotations: {operator.example.com/primary: orders-2, by-hand: "yes"}
spec: {storage: 10Gi, backup: {id: 9007199254740993}, paused: true}
