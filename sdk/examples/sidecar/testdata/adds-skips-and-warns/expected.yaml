findings:
- "warning: Pod/has-its-own: it has its own container \"logs\", so it gets no sidecar"
objects:
- apiVersion: apps/v1
  kind: Deployment
  metadata:
    name: web
  spec:
    template:
      spec:
        containers:
        - image: web:1
          name: web
        initContainers:
        - args:
          - --quiet
          env:
          - name: LEVEL
            value: info
          - name: PORT
            value: "2020"
          image: fluent-bit:4.0
          name: logs
          restartPolicy: Always
- apiVersion: v1
  kind: Pod
  metadata:
    annotations:
      sidecar.example.com/skip: ""
    name: opted-out
  spec:
    containers:
    - image: debug:1
      name: debug
- apiVersion: v1
  kind: Pod
  metadata:
    name: has-its-own
  spec:
    containers:
    - image: logs:0
      name: logs
