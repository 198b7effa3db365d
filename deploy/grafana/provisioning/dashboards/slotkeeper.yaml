apiVersion: 1
providers:
  - name: slotkeeper
    folder: Slotkeeper
    type: file
    options:
      path: /etc/grafana/dashboards/slotkeeper
