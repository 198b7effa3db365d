apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ include "slotkeeper.name" . }}
  labels: {{- include "slotkeeper.labels" . | nindent 4 }}
data:
  config.yaml: |
    {{- include "slotkeeper.config" . | nindent 4 }}
