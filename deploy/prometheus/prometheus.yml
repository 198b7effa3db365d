global:
  scrape_interval: 15s
  evaluation_interval: 15s

rule_files:
  - alerts.yml

scrape_configs:
  # One job per deployment, with "slotkeeper" in its name. List each replica, not a load balancer.
  - job_name: slotkeeper
    static_configs:
      - targets: ["slotkeeper:8080"]
