apiVersion: v1
kind: ConfigMap
metadata: {name: settings}
data: {colour: {{ .Values.colour }}, id: id-{{ randAlpha 8 }}}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: hook
  annotations: {helm.sh/hook: "pre-upgrade,pre-rollback"}
data: {colour: {{ .Values.colour }}}
