{{/* Short enough for the longest suffix: a backfill pod's host name. */}}
{{- define "facetmine.fullname" -}}
{{- $name := ternary .Release.Name (printf "%s-facetmine" .Release.Name) (contains "facetmine" .Release.Name) }}
{{- $name = default $name .Values.fullnameOverride }}
{{- if gt (len $name) 40 }}
{{- $name = printf "%s-%s" (trunc 33 $name | trimSuffix "-") (sha256sum $name | trunc 6) }}
{{- end }}
{{- $name }}
{{- end }}

{{- define "facetmine.releaseSelector" -}}
app.kubernetes.io/name: facetmine
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{/* Takes (list $ component). */}}
{{- define "facetmine.selector" -}}
{{ include "facetmine.releaseSelector" (first .) }}
app.kubernetes.io/component: {{ last . }}
{{- end }}

{{/* Takes (list $ component). */}}
{{- define "facetmine.labels" -}}
{{- $ := first . -}}
{{ include "facetmine.selector" . }}
app.kubernetes.io/version: {{ $.Chart.AppVersion | quote }}
app.kubernetes.io/managed-by: {{ $.Release.Service }}
helm.sh/chart: {{ printf "%s-%s" $.Chart.Name $.Chart.Version | replace "+" "_" }}
{{- end }}

{{/* Takes (list $ component suffix). */}}
{{- define "facetmine.metadata" -}}
{{- $ := first . -}}
name: {{ include "facetmine.fullname" $ }}{{ last . }}
namespace: {{ $.Release.Namespace | quote }}
labels:
  {{- include "facetmine.labels" (initial .) | nindent 2 }}
{{- end }}

{{- define "facetmine.url" -}}
http{{ if .Values.tls.existingSecret }}s{{ end }}://{{ include "facetmine.fullname" . }}.{{ .Release.Namespace }}.svc:{{ .Values.service.port }}
{{- end }}

{{- define "facetmine.image" -}}
{{- with .Values.image }}
{{- with .registry }}{{ . }}/{{ end }}{{ .repository }}
{{- if .digest }}@{{ .digest }}{{ else }}:{{ default $.Chart.AppVersion .tag }}{{ end }}
{{- end }}
{{- end }}
