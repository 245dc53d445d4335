{{- with .Values.dashboard }}
{{- if .enabled }}
{{- $metadata := include "facetmine.metadata" (list $ "metrics" "-dashboard") | fromYaml -}}
apiVersion: v1
kind: ConfigMap
metadata:
  {{- merge $metadata (pick . "labels" "annotations") | toYaml | nindent 2 }}
data:
  facetmine.json: {{ $.Files.Get "files/dashboard.json" | fromJson | toJson | quote }}
{{- end }}
{{- end }}
