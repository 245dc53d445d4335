protocol: https
httpPort: 9200
serviceMonitor: {labels: {}}
