apiVersion: v1
kind: ConfigMap
metadata: {name: settings, namespace: shop}
data: {same: '{"a":1,"b":2}', other: '{"id": 9007199254740992}'}
