{{- $part := dict "root" $ "component" "api" "pod" .Values.api "ownSecrets" (dict "STACKYARD_TOKEN" .Values.secrets.token) }}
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
      containers:
        - name: api
          args: [serve, --host, 0.0.0.0, --port, "7420"]
          # The Service needs a moment to stop sending requests here.
          lifecycle:
            preStop: { exec: { command: [sleep, "5"] } }
          {{- include "stackyard.container" $part | nindent 10 }}
---
{{ include "stackyard.budget" $part }}
---
apiVersion: v1
kind: Service
metadata:
  name: {{ printf "%s-api" .Release.Name | quote }}
spec:
  selector:
    {{- include "stackyard.selector" $part | nindent 4 }}
  ports:
    - { name: http, port: 7420, targetPort: http }
