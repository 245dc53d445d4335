upstream:
  url: https://[2001:db8::1]:9243/engine
  verify: false
  mappingCredentials: {existingSecret: keys, authorizationKey: mappings}
image:
  repository: search/facetmine
  registry: localhost:5000
  digest: sha256:0000000000000000000000000000000000000000000000000000000000000000
imagePullSecrets: [{name: registry}]
config: {host: "::", search_only: true, facets: false, drain_delay: 7.5, drain_timeout: 60}
replicaCount: 1
service: {type: NodePort, port: 9200, annotations: {team: search}}
networkPolicy:
  clients: []
  scrapers: []
  extraEgress: [{ports: [{port: 3128}]}]
backfill:
  index: "*-news,blog"
  credentials: {existingSecret: keys, apiKeyKey: backfill}
  job: {enabled: true, slices: 8, parallelism: 2}
serviceMonitor:
  enabled: true
  relabelings: [{action: replace, targetLabel: team, replacement: search}]
  metricRelabelings: [{action: drop, sourceLabels: [__name__], regex: process_.*}]
prometheusRule:
  enabled: true
  disabled: [FacetmineUnsignedHits]
  overrides:
    FacetmineSlowFacets: {for: 1h, labels: {severity: info}}
dashboard: {enabled: true, annotations: {grafana_folder: Search}}
podLabels: {team: search}
podAnnotations: {owner: search}
nodeSelector: {kubernetes.io/arch: amd64}
tolerations: [{key: search, operator: Exists}]
affinity:
  podAffinity:
    preferredDuringSchedulingIgnoredDuringExecution:
      - weight: 1
        podAffinityTerm:
          topologyKey: topology.kubernetes.io/zone
          labelSelector: {matchLabels: {app.kubernetes.io/name: opensearch}}
topologySpreadConstraints:
  - {topologyKey: rack, maxSkew: 2, whenUnsatisfiable: DoNotSchedule}
priorityClassName: system-cluster-critical
serviceAccountName: search
extraEnv: [{name: FACETMINE_MODEL_DIR, value: /models}]
extraVolumes: [{name: models, emptyDir: {}}]
extraVolumeMounts: [{name: models, mountPath: /models}]
fullnameOverride: a-name-that-is-longer-than-the-room-left-by-the-suffix-of-a-job
extraManifests:
  - apiVersion: v1
    kind: ServiceAccount
    metadata: {name: "{{ .Values.serviceAccountName }}"}
