apiVersion: v1
kind: ConfigMap
metadata: {name: settings, namespace: shop}
data: {same: '{"b": 2, "a": 1}', other: '{"id": 9007199254740993}'}
