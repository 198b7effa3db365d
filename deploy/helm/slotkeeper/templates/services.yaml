apiVersion: v1
kind: Service
metadata:
  name: {{ include "slotkeeper.name" . }}
  labels: {{- include "slotkeeper.labels" . | nindent 4 }}
  annotations: {{- toYaml .Values.service.annotations | nindent 4 }}
spec:
  type: {{ .Values.service.type }}
  selector: {{- include "slotkeeper.selector" . | nindent 4 }}
  ports:
    - {name: http, port: {{ .Values.service.port }}, targetPort: http}
---
# Names each replica, ready or not, for the StatefulSet and for Prometheus.
apiVersion: v1
kind: Service
metadata:
  name: {{ include "slotkeeper.name" . }}-replicas
  labels: {{- include "slotkeeper.labels" . | nindent 4 }}
    app.kubernetes.io/component: replicas
spec:
  clusterIP: None
  publishNotReadyAddresses: true
  selector: {{- include "slotkeeper.selector" . | nindent 4 }}
  ports:
    - {name: http, port: 8080, targetPort: http}
