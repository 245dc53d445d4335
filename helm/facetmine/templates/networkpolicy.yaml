{{- with .Values.networkPolicy }}
{{- if .enabled }}
{{- $ports := list }}
{{- range .enginePorts }}
{{- $ports = append $ports (int .) }}
{{- end }}
{{- range splitList "," $.Values.upstream.url }}
{{- $url := trim . | urlParse }}
{{- $port := regexFind ":[0-9]+$" $url.host | trimPrefix ":" | default (ternary 443 80 (eq $url.scheme "https")) }}
{{- $ports = append $ports (int $port) }}
{{- end -}}
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  {{- include "facetmine.metadata" (list $ "proxy" "") | nindent 2 }}
spec:
  podSelector:
    matchLabels:
      {{- include "facetmine.releaseSelector" $ | nindent 6 }}
    matchExpressions:
      - {key: app.kubernetes.io/component, operator: NotIn, values: [test]}
  policyTypes: [Ingress, Egress]
  ingress:
    - ports: [{port: 9250}]
      {{- with .clients }}
      from:
        {{- toYaml . | nindent 8 }}
        - podSelector:
            matchLabels:
              {{- include "facetmine.selector" (list $ "test") | nindent 14 }}
      {{- end }}
    - ports: [{port: 9251}]
      {{- with .scrapers }}
      from:
        {{- toYaml . | nindent 8 }}
      {{- end }}
  egress:
    - ports:
        {{- range uniq $ports }}
        - port: {{ . }}
        {{- end }}
      {{- with .engine }}
      to:
        {{- toYaml . | nindent 8 }}
      {{- end }}
    # OpenShift's DNS pods listen on 5353.
    - ports:
        {{- range list 53 5353 }}
        - {port: {{ . }}, protocol: UDP}
        - {port: {{ . }}, protocol: TCP}
        {{- end }}
    {{- with .extraEgress }}
    {{- toYaml . | nindent 4 }}
    {{- end }}
{{- end }}
{{- end }}
