apiVersion: batch/v1
kind: CronJob
metadata: {name: report}
spec:
  schedule: "0 3 * * *"
  jobTemplate:
    spec:
      template:
        spec:
          initContainers:
          - {name: official, image: "busybox:1.37"}
          containers:
          - {name: hub-user, image: "grafana/alloy:v1.8.0"}
          - {name: other-registry, image: "quay.io/prometheus/prometheus:v3.4.0"}
          - {name: with-port, image: "registry.example.com:5000/report:7"}
          - {name: mirrored-already, image: "mirror.example.com/docker.io/library/redis:8"}
