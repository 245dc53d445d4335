{{/*
The template of every pod. Takes a dict:
  root, component
  container    what is particular to the container
  secrets      volumes by name, each mounted at /etc/facetmine/NAME
  config       whether to mount the ConfigMap
  spec         what is particular to the pod
*/}}
{{- define "facetmine.pod" -}}
{{- $ := .root }}
{{- $values := $.Values }}
{{- $volumes := dict }}
{{- range $name, $secret := .secrets }}
{{- if $secret.secretName }}
{{- $_ := set $volumes $name (dict "secret" $secret) }}
{{- end }}
{{- end }}
{{- $annotations := deepCopy $values.podAnnotations }}
{{- if .config }}
{{- $_ := set $volumes "config" (dict "configMap" (dict "name" (include "facetmine.fullname" $))) }}
{{- $_ := set $annotations "checksum/config" (include "facetmine.config" $ | sha256sum) }}
{{- end -}}
metadata:
  labels:
    {{- merge (include "facetmine.labels" (list $ .component) | fromYaml) $values.podLabels | toYaml | nindent 4 }}
  {{- with $annotations }}
  annotations:
    {{- toYaml . | nindent 4 }}
  {{- end }}
spec:
  automountServiceAccountToken: false
  # A Service named facetmine would set FACETMINE_PORT, which is also a setting.
  enableServiceLinks: false
  securityContext:
    {{- toYaml $values.podSecurityContext | nindent 4 }}
  {{- range $key := list "serviceAccountName" "imagePullSecrets" "nodeSelector" "tolerations" "affinity" "priorityClassName" }}
  {{- with get $values $key }}
  {{- dict $key . | toYaml | nindent 2 }}
  {{- end }}
  {{- end }}
  {{- with .spec }}
  {{- toYaml . | nindent 2 }}
  {{- end }}
  containers:
    - name: {{ .component }}
      image: {{ include "facetmine.image" $ | quote }}
      imagePullPolicy: {{ $values.image.pullPolicy }}
      terminationMessagePolicy: FallbackToLogsOnError
      securityContext:
        {{- toYaml $values.securityContext | nindent 8 }}
      {{- omit .container "env" | toYaml | nindent 6 }}
      env:
        {{- concat .container.env $values.extraEnv | toYaml | nindent 8 }}
      volumeMounts:
        - {name: tmp, mountPath: /tmp}
        {{- range $name, $_ := $volumes }}
        - {name: {{ $name }}, mountPath: /etc/facetmine/{{ $name }}, readOnly: true}
        {{- end }}
        {{- with $values.extraVolumeMounts }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
  volumes:
    - name: tmp
      emptyDir: {sizeLimit: 256Mi}
    {{- range $name, $source := $volumes }}
    - name: {{ $name }}
      {{- toYaml $source | nindent 6 }}
    {{- end }}
    {{- with $values.extraVolumes }}
    {{- toYaml . | nindent 4 }}
    {{- end }}
{{- end }}

{{/* Takes (list variable secret key). */}}
{{- define "facetmine.secretEnv" -}}
- name: {{ first . }}
  valueFrom:
    secretKeyRef: {name: {{ index . 1 | quote }}, key: {{ last . | quote }}}
{{- end }}

{{/* How the sidecar and the backfill reach the engine. */}}
{{- define "facetmine.upstreamEnv" -}}
{{- with .Values.upstream -}}
- {name: FACETMINE_UPSTREAM, value: {{ .url | quote }}}
- {name: FACETMINE_UPSTREAM_VERIFY, value: {{ .verify | quote }}}
{{- if .ca.existingSecret }}
- {name: FACETMINE_UPSTREAM_CA, value: /etc/facetmine/upstream-ca/ca.crt}
{{- end }}
{{- if .clientCertificate.existingSecret }}
- {name: FACETMINE_UPSTREAM_CERT, value: /etc/facetmine/upstream-tls/tls.crt}
- {name: FACETMINE_UPSTREAM_KEY, value: /etc/facetmine/upstream-tls/tls.key}
{{- end }}
{{- end }}
{{- end }}

{{- define "facetmine.upstreamSecrets" -}}
{{- with .Values.upstream -}}
upstream-ca:
  secretName: {{ .ca.existingSecret | quote }}
  # The same Secret often holds a node's private key.
  items: [{key: {{ .ca.key | quote }}, path: ca.crt}]
upstream-tls:
  secretName: {{ .clientCertificate.existingSecret | quote }}
{{- end }}
{{- end }}
