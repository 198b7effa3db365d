{{/* The name always has "slotkeeper" in it: the alerts find their scrape job by that. */}}
{{- define "slotkeeper.name" -}}
{{- $name := .Release.Name | trunc 41 | trimSuffix "-" -}}
{{- ternary $name (printf "%s-slotkeeper" $name) (contains "slotkeeper" $name) -}}
{{- end }}

{{- define "slotkeeper.selector" -}}
app.kubernetes.io/name: slotkeeper
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{- define "slotkeeper.labels" -}}
{{ include "slotkeeper.selector" . }}
app.kubernetes.io/managed-by: {{ .Release.Service }}
helm.sh/chart: {{ .Chart.Name }}-{{ .Chart.Version }}
{{- end }}

{{- define "slotkeeper.secretName" -}}
{{ .Values.existingSecret | default (include "slotkeeper.name" .) }}
{{- end }}

{{- define "slotkeeper.scheme" -}}
{{ if .Values.tls.secretName }}https{{ else }}http{{ end }}
{{- end }}

{{- define "slotkeeper.config" -}}
{{- $config := deepCopy (.Values.config | default dict) -}}
{{- range list "listen" "data_dir" "tls" -}}
  {{- if hasKey $config . }}{{ fail (printf "config.%s is set by the chart; see service, persistence and tls" .) }}{{ end -}}
{{- end -}}
{{- if or (dig "redis" "url" "" $config) (dig "hook" "secret" "" $config) -}}
  {{- fail "config goes into a ConfigMap; give SLOTKEEPER_REDIS_URL and SLOTKEEPER_HOOK_SECRET in secrets or existingSecret" -}}
{{- end -}}
{{- $_ := merge $config (dict "listen" ":8080" "data_dir" "/var/lib/slotkeeper") -}}
{{- if .Values.tls.secretName -}}
  {{- $_ := set $config "tls" (dict "cert_file" "/etc/slotkeeper/tls/tls.crt" "key_file" "/etc/slotkeeper/tls/tls.key") -}}
  {{- if .Values.tls.clientCA }}{{ $_ := set $config.tls "client_ca_file" "/etc/slotkeeper/tls/ca.crt" }}{{ end -}}
{{- else if .Values.tls.clientCA -}}
  {{- fail "tls.clientCA needs tls.secretName" -}}
{{- end -}}
{{- toYaml $config -}}
{{- end }}
