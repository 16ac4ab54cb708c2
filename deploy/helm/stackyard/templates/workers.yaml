{{- range $pool, $own := .Values.pools }}
{{- if not (kindIs "invalid" $own) }}
{{- $pod := deepCopy $.Values.worker }}
{{- range $key, $value := $own }}
{{- $_ := set $pod $key $value }}
{{- end }}
{{- $secrets := dict "PULUMI_CONFIG_PASSPHRASE" $.Values.secrets.passphrase }}
{{- $part := dict "root" $ "component" (printf "worker-%s" $pool) "pod" $pod "ownSecrets" $secrets }}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ printf "%s-%s" $.Release.Name $part.component | quote }}
spec:
  replicas: {{ int $part.pod.replicas }}
  strategy:
    rollingUpdate: { maxUnavailable: 0, maxSurge: 1 }
  selector:
    matchLabels:
      {{- include "stackyard.selector" $part | nindent 6 }}
  template:
    metadata:
      {{- include "stackyard.podMetadata" $part | nindent 6 }}
    spec:
      {{- include "stackyard.podSpec" $part | nindent 6 }}
      # On SIGTERM a worker takes no new work, and exits when its running updates have ended.
      terminationGracePeriodSeconds: {{ int $pod.drainSeconds }}
      containers:
        - name: worker
          args:
            - worker
            - --supervise
            - --pool={{ $pool }}
            - --slots={{ int $pod.slots }}
            - --host=0.0.0.0
            - --health-port=7420
          {{- include "stackyard.container" $part | nindent 10 }}
---
{{ include "stackyard.budget" $part }}
{{- end }}
{{- end }}
