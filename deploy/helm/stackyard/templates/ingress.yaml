{{- with .Values.ingress }}
{{- if .host }}
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: {{ printf "%s-api" $.Release.Name | quote }}
  annotations: {{ toJson .annotations }}
spec:
  {{- if .className }}
  ingressClassName: {{ .className | quote }}
  {{- end }}
  {{- if .tlsSecretName }}
  tls:
    - { hosts: [{{ .host | quote }}], secretName: {{ .tlsSecretName | quote }} }
  {{- end }}
  rules:
    - host: {{ .host | quote }}
      http:
        paths:
          - path: /
            pathType: Prefix
            backend:
              service: { name: {{ printf "%s-api" $.Release.Name | quote }}, port: { name: http } }
{{- end }}
{{- end }}
