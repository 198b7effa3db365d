# Build the image from deploy/Dockerfile and push it where the cluster can pull it.
image:
  repository: slotkeeper
  tag: "" # Required.
  pullPolicy: IfNotPresent
imagePullSecrets: []

replicas: 2

# Variables that are secret. SLOTKEEPER_REDIS_URL is required, since replicas must share a store.
# The service also needs OS_* credentials, and SLOTKEEPER_HOOK_SECRET unless tls.clientCA is set.
# Name a Secret that has them as keys, or give them under "secrets" for the chart to make one.
existingSecret: ""
secrets: {}

# The service's configuration file. The chart sets listen, data_dir and tls.
config:
  log:
    format: json

tls:
  # A Secret with tls.crt and tls.key. Empty means plain HTTP.
  secretName: ""
  # Makes the hook want a client certificate that the Secret's ca.crt has signed.
  clientCA: false

service:
  type: ClusterIP
  port: 8080
  annotations: {}

# Each replica's copy of what cannot be read again from OpenStack.
persistence:
  size: 1Gi
  storageClass: "" # Empty means the cluster's default.

# Each replica keeps the whole ledger in memory. A CPU limit would slow Nova's calls.
resources:
  requests:
    cpu: 250m
    memory: 512Mi

disruptionBudget:
  enabled: true
  maxUnavailable: 1

# These two need the Prometheus operator. Their labels must match its selectors.
serviceMonitor:
  enabled: false
  labels: {}
  interval: 15s
  tlsConfig: {} # With tls.secretName: the CA and the server name to check.
# The rules cover every release that one Prometheus scrapes, so enable them once.
prometheusRule:
  enabled: false
  labels: {}

# A ConfigMap for Grafana's dashboard sidecar.
dashboards:
  enabled: false
  labels:
    grafana_dashboard: "1"

# For such as a private CA and OS_CACERT, or a clouds.yaml.
extraEnv: []
extraVolumes: []
extraVolumeMounts: []

podAnnotations: {}
priorityClassName: ""
nodeSelector: {}
tolerations: []
affinity: {} # Empty means that replicas prefer different nodes.
