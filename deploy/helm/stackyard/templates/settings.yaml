apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ printf "%s-settings" .Release.Name | quote }}
data:
  stackyard.yaml: {{ toPrettyJson .Values.settings | toJson }}
