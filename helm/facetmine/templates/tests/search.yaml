{{- define "facetmine.testContainer" -}}
command: [python, -c, {{ .Files.Get "files/helm_test.py" | toJson }}]
env:
- {name: URL, value: {{ include "facetmine.url" . | quote }}}
- {name: INDEX, value: {{ .Values.test.index | quote }}}
{{- if .Values.tls.existingSecret }}
- {name: SERVER_CERT, value: /etc/facetmine/tls/tls.crt}
{{- end }}
{{- if .Values.test.clientCertificate.existingSecret }}
- {name: CLIENT_CERT, value: /etc/facetmine/client-tls/tls.crt}
- {name: CLIENT_KEY, value: /etc/facetmine/client-tls/tls.key}
{{- end }}
{{- with .Values.test.credentials }}
{{- if .existingSecret }}
{{ include "facetmine.secretEnv" (list "USERNAME" .existingSecret .usernameKey) }}
{{ include "facetmine.secretEnv" (list "PASSWORD" .existingSecret .passwordKey) }}
{{- end }}
{{- end }}
resources:
  requests: {cpu: 50m, memory: 64Mi}
  limits: {memory: 64Mi}
{{- end }}

{{- $certificate := list (dict "key" "tls.crt" "path" "tls.crt") }}
{{- $pod := include "facetmine.pod" (dict
  "root" .
  "component" "test"
  "container" (include "facetmine.testContainer" . | fromYaml)
  "secrets" (dict
    "tls" (dict "secretName" .Values.tls.existingSecret "items" $certificate)
    "client-tls" (dict "secretName" .Values.test.clientCertificate.existingSecret))
  "spec" (dict "restartPolicy" "Never")) | fromYaml }}
{{- $hook := dict "helm.sh/hook" "test" "helm.sh/hook-delete-policy" "before-hook-creation,hook-succeeded" }}
{{- $metadata := include "facetmine.metadata" (list . "test" "-test") | fromYaml -}}
apiVersion: v1
kind: Pod
{{ merge $pod (dict "metadata" (set $metadata "annotations" $hook)) | toYaml }}
