{{- with .Values.backfill.follower }}
{{- if .enabled -}}
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "facetmine.metadata" (list $ "follower" "-follower") | nindent 2 }}
spec:
  # A second one would only repeat the work.
  replicas: 1
  strategy: {type: Recreate}
  selector:
    matchLabels:
      {{- include "facetmine.selector" (list $ "follower") | nindent 6 }}
  template:
    {{- include "facetmine.backfillPod" (list $ "follower" . (list "--follow") dict) | nindent 4 }}
{{- end }}
{{- end }}
