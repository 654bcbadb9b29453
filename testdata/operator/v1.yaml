# An operator as vendors ship them: custom objects ahead of their CRD, and the
# forms that the server rewrites, drops or fills in. The tests replace $NS.
apiVersion: $NS.example.test/v1
kind: Kiln
metadata: {name: main, namespace: $NS-system}
spec: {shelves: [{name: top}]}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: kilns.$NS.example.test
  creationTimestamp: null
spec:
  group: $NS.example.test
  scope: Namespaced
  preserveUnknownFields: false
  names: {kind: Kiln, plural: kilns}
  versions:
  - name: v1
    served: true
    storage: true
    schema:
      openAPIV3Schema:
        type: object
        properties:
          spec:
            type: object
            properties:
              degrees: {type: integer, default: 1200}
              shelves:
                type: array
                items:
                  type: object
                  properties:
                    name: {type: string}
                    slots: {type: integer, default: 4}
status:
  acceptedNames: {kind: "", plural: ""}
  conditions: []
  storedVersions: []
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: controller, namespace: $NS-system, annotations: {}}
spec:
  selector: {matchLabels: {role: controller}}
  strategy: {}
  template:
    metadata:
      creationTimestamp: null
      labels: {role: controller}
    spec:
      serviceAccountName: controller
      priorityClassName: $NS-high
      hostNetwork: false
      tolerations: []
      containers:
      - name: main
        image: example.test/kiln:1
        args: [--fire]
        ports: [{containerPort: 8443}]
        env:
        - {name: EMPTY, value: ""}
        - {name: POD, valueFrom: {fieldRef: {fieldPath: metadata.name}}}
        resources:
          limits: {cpu: 1000m, memory: 1024Mi}
          requests: {cpu: 0.5, memory: 64Mi}
        readinessProbe: {httpGet: {port: 8443}, initialDelaySeconds: 0}
        volumeMounts: [{name: tls, mountPath: /tls, readOnly: false}]
      volumes: [{name: tls, secret: {secretName: tls}}]
---
apiVersion: apps/v1
kind: DaemonSet
metadata: {name: agent, namespace: $NS-system}
spec:
  selector: {matchLabels: {role: agent}}
  template:
    metadata: {labels: {role: agent}}
    spec:
      nodeSelector: {kubernetes.io/os: linux}
      containers: [{name: main, image: "example.test/agent:1", resources: {}}]
---
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: store, namespace: $NS-system}
spec:
  serviceName: store
  selector: {matchLabels: {role: store}}
  template:
    metadata: {labels: {role: store}}
    spec:
      containers: [{name: main, image: "example.test/store:1"}]
  volumeClaimTemplates:
  - metadata: {name: data}
    spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}
---
apiVersion: batch/v1
kind: Job
metadata: {name: migrate, namespace: $NS-system}
spec:
  template:
    spec:
      restartPolicy: Never
      containers: [{name: main, image: "example.test/migrate:1"}]
---
apiVersion: batch/v1
kind: CronJob
metadata: {name: sweep, namespace: $NS-system}
spec:
  schedule: "@yearly"
  suspend: true
  jobTemplate:
    spec:
      template:
        spec:
          restartPolicy: OnFailure
          containers: [{name: main, image: "example.test/sweep:1"}]
---
apiVersion: v1
kind: List
items:
- apiVersion: v1
  kind: Service
  metadata: {name: controller, namespace: $NS-system}
  spec: {type: NodePort, selector: {role: controller}, ports: [{port: 443, targetPort: 8443}]}
- apiVersion: v1
  kind: Service
  metadata: {name: store, namespace: $NS-system}
  spec: {clusterIP: None, selector: {role: store}, ports: [{port: 7000}]}
---
apiVersion: v1
kind: Secret
metadata: {name: tls, namespace: $NS-system}
data: {}
---
apiVersion: v1
kind: Secret
metadata: {name: login, namespace: $NS-system}
stringData: {user: potter}
---
apiVersion: v1
kind: ServiceAccount
metadata: {name: controller, namespace: $NS-system}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: $NS-all}
aggregationRule:
  clusterRoleSelectors: [{matchLabels: {part-of: $NS}}]
rules: []
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: $NS-kilns, labels: {part-of: $NS}}
rules: [{apiGroups: [$NS.example.test], resources: [kilns], verbs: [get]}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
# Generators often put a namespace on objects that have none.
metadata: {name: $NS-all, namespace: $NS-system}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: $NS-all}
subjects: [{kind: ServiceAccount, name: controller, namespace: $NS-system, apiGroup: ""}]
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata: {name: $NS-kilns}
webhooks:
- name: kilns.example.test
  admissionReviewVersions: [v1]
  sideEffects: None
  failurePolicy: Ignore
  clientConfig: {service: {name: controller, namespace: $NS-system}}
  rules: [{apiGroups: [$NS.example.test], apiVersions: [v1], operations: [CREATE], resources: [kilns]}]
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: controller, namespace: $NS-system}
spec: {minAvailable: 1, selector: {matchLabels: {role: controller}}}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {name: closed, namespace: $NS-system}
spec: {podSelector: {}, ingress: [{ports: [{port: 8443}]}]}
---
apiVersion: scheduling.k8s.io/v1
kind: PriorityClass
metadata: {name: $NS-high}
value: 1000000
globalDefault: false
---
apiVersion: v1
kind: Namespace
metadata: {name: $NS-system}
