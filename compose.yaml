# A trial stack for one machine. The engine has no authentication, so every port is on loopback.
name: facetmine

services:
  opensearch:
    image: opensearchproject/opensearch:3.5.0
    environment:
      discovery.type: single-node
      DISABLE_SECURITY_PLUGIN: "true"
      DISABLE_INSTALL_DEMO_CONFIG: "true"
      OPENSEARCH_JAVA_OPTS: -Xms1g -Xmx1g
    ports: ["127.0.0.1:9200:9200"]
    volumes: ["opensearch:/usr/share/opensearch/data"]
    healthcheck:
      test: [CMD, curl, --fail, --silent, "http://localhost:9200/_cluster/health"]
      interval: 5s
      retries: 60

  facetmine:
    build: .
    environment:
      FACETMINE_UPSTREAM: http://opensearch:9200
      FACETMINE_WORKERS: "2"
      FACETMINE_PAGES: "true"
    ports: ["127.0.0.1:9250:9250", "127.0.0.1:9251:9251"]
    read_only: true
    tmpfs: [/tmp]
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]
    stop_grace_period: 30s
    depends_on:
      opensearch: {condition: service_healthy}
    healthcheck:
      test:
        - CMD
        - python
        - -c
        - import urllib.request; urllib.request.urlopen("http://127.0.0.1:9251/readyz")
      interval: 5s
      retries: 60

  prometheus:
    image: prom/prometheus:v3.5.0
    ports: ["127.0.0.1:9090:9090"]
    volumes:
      - ./compose/prometheus.yaml:/etc/prometheus/prometheus.yml:ro
      - ./helm/facetmine/files/alerts.yaml:/etc/prometheus/alerts.yaml:ro

volumes:
  opensearch:
