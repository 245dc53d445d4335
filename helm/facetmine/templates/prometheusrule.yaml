{{- with .Values.prometheusRule }}
{{- if .enabled }}
{{- $values := . }}
{{- $metadata := include "facetmine.metadata" (list $ "metrics" "") | fromYaml }}
{{- $release := printf "namespace=%q,job=%q" $.Release.Namespace (include "facetmine.fullname" $) }}
{{- $group := ($.Files.Get "files/alerts.yaml" | fromYaml).groups | first }}
{{- $rules := list }}
{{- $unknown := concat .disabled (keys .overrides) }}
{{- range $group.rules }}
{{- $unknown = without $unknown .alert }}
{{- if not (has .alert $values.disabled) }}
{{- $rule := mergeOverwrite . (get $values.overrides .alert | default dict) }}
{{- $rules = append $rules (set $rule "expr" (replace `job="facetmine"` $release $rule.expr)) }}
{{- end }}
{{- end }}
{{- with $unknown }}
{{- fail (printf "prometheusRule: there is no alert named %s" (join " or " .)) }}
{{- end -}}
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  {{- merge $metadata (pick . "labels") | toYaml | nindent 2 }}
spec:
  groups:
    - name: {{ $group.name }}
      rules:
        {{- toYaml $rules | nindent 8 }}
{{- end }}
{{- end }}
