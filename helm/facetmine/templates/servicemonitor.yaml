{{- with .Values.serviceMonitor }}
{{- if .enabled }}
{{- $metadata := include "facetmine.metadata" (list $ "metrics" "") | fromYaml -}}
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  {{- merge $metadata (pick . "labels") | toYaml | nindent 2 }}
spec:
  selector:
    matchLabels:
      {{- include "facetmine.selector" (list $ "metrics") | nindent 6 }}
  endpoints:
    - port: admin
      path: /metrics
      interval: {{ .interval }}
      relabelings:
        # The alerts and the dashboard select on these two.
        - {action: replace, targetLabel: job, replacement: {{ include "facetmine.fullname" $ }}}
        - action: replace
          targetLabel: component
          sourceLabels: [__meta_kubernetes_pod_label_app_kubernetes_io_component]
        {{- with .relabelings }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
      {{- with .metricRelabelings }}
      metricRelabelings:
        {{- toYaml . | nindent 8 }}
      {{- end }}
{{- end }}
{{- end }}
