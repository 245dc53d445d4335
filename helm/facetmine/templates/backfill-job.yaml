{{- with .Values.backfill.job }}
{{- if .enabled }}
{{- $pod := include "facetmine.backfillPod" (list $ "backfill" . (list "--slices" .slices) (dict "restartPolicy" "Never")) -}}
apiVersion: batch/v1
kind: Job
metadata:
  {{- /* A Job's pods cannot be changed, so other pods make another Job. */}}
  {{- include "facetmine.metadata" (list $ "backfill" (printf "-backfill-%s" (sha256sum $pod | trunc 7))) | nindent 2 }}
spec:
  # Each pod reads its slice from JOB_COMPLETION_INDEX.
  completionMode: Indexed
  completions: {{ .slices }}
  parallelism: {{ default .slices .parallelism }}
  backoffLimitPerIndex: 4
  podFailurePolicy:
    rules:
      # An evicted pod's successor resumes its work.
      - action: Ignore
        onPodConditions: [{type: DisruptionTarget, status: "True"}]
      # Bad input, which another try would not mend.
      - action: FailJob
        onExitCodes: {containerName: backfill, operator: In, values: [2]}
  template:
    {{- $pod | nindent 4 }}
{{- end }}
{{- end }}
