{{- if and .Values.existingSecret .Values.secrets }}
{{- fail "set existingSecret or secrets, not both" }}
{{- else if not .Values.existingSecret }}
{{- if not .Values.secrets.SLOTKEEPER_REDIS_URL }}
{{- fail "set existingSecret, or secrets.SLOTKEEPER_REDIS_URL: replicas must share a Redis" }}
{{- end }}
apiVersion: v1
kind: Secret
metadata:
  name: {{ include "slotkeeper.name" . }}
  labels: {{- include "slotkeeper.labels" . | nindent 4 }}
data:
  {{- range $name, $value := .Values.secrets }}
  {{- if not (kindIs "string" $value) }}{{ fail (printf "secrets.%s must be a string; put it in quotes" $name) }}{{ end }}
  {{ $name }}: {{ $value | b64enc | quote }}
  {{- end }}
{{- end }}
