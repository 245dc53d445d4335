global:
  scrape_interval: 15s
rule_files: [alerts.yaml]
scrape_configs:
  - job_name: facetmine
    static_configs:
      - targets: ["facetmine:9251"]
        labels: {component: proxy}
