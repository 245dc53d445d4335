{{- $secrets := include "facetmine.upstreamSecrets" . | fromYaml }}
{{- $_ := set $secrets "tls" (dict "secretName" .Values.tls.existingSecret) -}}
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "facetmine.metadata" (list . "proxy" "") | nindent 2 }}
spec:
  {{- if not .Values.autoscaling.enabled }}
  replicas: {{ .Values.replicaCount }}
  {{- end }}
  strategy:
    type: RollingUpdate
    rollingUpdate: {maxUnavailable: 0, maxSurge: 25%}
  selector:
    matchLabels:
      {{- include "facetmine.selector" (list . "proxy") | nindent 6 }}
  template:
    {{- include "facetmine.pod" (dict
      "root" .
      "component" "proxy"
      "container" (include "facetmine.proxyContainer" . | fromYaml)
      "secrets" $secrets
      "config" true
      "spec" (include "facetmine.proxySpec" . | fromYaml)) | nindent 4 }}
