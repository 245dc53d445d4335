{{- define "opensearch.uname" }}node{{ end }}
{{- define "opensearch.selectorLabels" }}app: node{{ end -}}
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: node}
spec:
  selector: {matchLabels: {app: node}}
  template:
    metadata: {labels: {app: node}}
    spec:
      volumes: {{ tpl .Values.extraVolumes . | nindent 8 }}
      containers:
        - {name: node, image: node, lifecycle: {{ toJson .Values.opensearchLifecycle }}}
        {{- tpl .Values.extraContainers . | nindent 8 }}
{{- range .Values.extraObjects }}
---
{{ tpl . $ }}
{{- end }}
