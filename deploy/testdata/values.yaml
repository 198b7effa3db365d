image: {tag: "1"}
secrets:
  SLOTKEEPER_REDIS_URL: redis://redis:6379/2
  SLOTKEEPER_HOOK_SECRET: 'a "b": $c'
config:
  headroom: {az-a: 2 TiB}
  openstack: {concurrency: 32}
  groups:
    - {name: hana, flavors: ["*_hana"]}
tls: {secretName: certificate, clientCA: true}
persistence: {storageClass: fast}
serviceMonitor: {enabled: true, labels: {release: monitoring}, tlsConfig: {serverName: slotkeeper}}
prometheusRule: {enabled: true, labels: {release: monitoring}}
dashboards: {enabled: true}
extraEnv: [{name: OS_CACERT, value: /ca/ca.crt}]
extraVolumes: [{name: ca, configMap: {name: ca}}]
extraVolumeMounts: [{name: ca, mountPath: /ca}]
podAnnotations: {team: compute}
tolerations: [{key: control-plane, operator: Exists}]
affinity: {nodeAffinity: {}}
