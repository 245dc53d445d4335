apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "facetmine.metadata" (list . "proxy" "") | nindent 2 }}
data:
  facetmine.yaml: |
    {{- include "facetmine.config" . | nindent 4 }}
