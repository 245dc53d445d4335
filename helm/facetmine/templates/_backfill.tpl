{{/* Takes (list $ component values flags). */}}
{{- define "facetmine.backfillContainer" -}}
{{- $ := first . }}
{{- $own := index . 2 }}
{{- $index := required "backfill.index must name the index to sign" $.Values.backfill.index -}}
command: [facetmine]
args: {{ concat (list "backfill" $index "--workers" $own.workers) (last .) $own.extraArgs | toStrings | toJson }}
env:
- {name: FACETMINE_ADMIN_HOST, value: {{ $.Values.config.host | quote }}}
- {name: FACETMINE_ADMIN_PORT, value: "9251"}
{{ include "facetmine.upstreamEnv" $ }}
{{- with $.Values.backfill.credentials }}
{{- if and .existingSecret .apiKeyKey }}
{{ include "facetmine.secretEnv" (list "FACETMINE_UPSTREAM_API_KEY" .existingSecret .apiKeyKey) }}
{{- else if .existingSecret }}
{{ include "facetmine.secretEnv" (list "FACETMINE_UPSTREAM_USER" .existingSecret .usernameKey) }}
{{ include "facetmine.secretEnv" (list "FACETMINE_UPSTREAM_PASSWORD" .existingSecret .passwordKey) }}
{{- end }}
{{- end }}
ports:
  - {name: admin, containerPort: 9251}
livenessProbe:
  httpGet: {path: /healthz, port: admin}
  periodSeconds: 20
  timeoutSeconds: 10
  failureThreshold: 9
resources: {{ toJson $own.resources }}
{{- end }}

{{/* Takes (list $ component values flags spec). */}}
{{- define "facetmine.backfillPod" -}}
{{- $ := first . }}
{{- include "facetmine.pod" (dict
  "root" $
  "component" (index . 1)
  "container" (include "facetmine.backfillContainer" (initial .) | fromYaml)
  "secrets" (include "facetmine.upstreamSecrets" $ | fromYaml)
  "spec" (last .)) }}
{{- end }}
