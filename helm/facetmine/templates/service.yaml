apiVersion: v1
kind: Service
metadata:
  {{- include "facetmine.metadata" (list . "proxy" "") | nindent 2 }}
  {{- with .Values.service.annotations }}
  annotations:
    {{- toYaml . | nindent 4 }}
  {{- end }}
spec:
  type: {{ .Values.service.type }}
  selector:
    {{- include "facetmine.selector" (list . "proxy") | nindent 4 }}
  ports:
    - name: {{ if .Values.tls.existingSecret }}https{{ else }}http{{ end }}
      port: {{ .Values.service.port }}
      targetPort: http
---
# Apart from the clients' Service, so that a load balancer never exposes the admin port.
apiVersion: v1
kind: Service
metadata:
  {{- include "facetmine.metadata" (list . "metrics" "-metrics") | nindent 2 }}
spec:
  clusterIP: None
  selector:
    {{- include "facetmine.releaseSelector" . | nindent 4 }}
  ports:
    - {name: admin, port: 9251, targetPort: admin}
