objects:
- apiVersion: batch/v1
  kind: CronJob
  metadata:
    name: report
  spec:
    jobTemplate:
      spec:
        template:
          spec:
            containers:
            - image: mirror.example.com/docker.io/grafana/alloy:v1.8.0
              name: hub-user
            - image: mirror.example.com/quay.io/prometheus/prometheus:v3.4.0
              name: other-registry
            - image: mirror.example.com/registry.example.com-5000/report:7
              name: with-port
            - image: mirror.example.com/docker.io/library/redis:8
              name: mirrored-already
            initContainers:
            - image: mirror.example.com/docker.io/library/busybox:1.37
              name: official
    schedule: 0 3 * * *
