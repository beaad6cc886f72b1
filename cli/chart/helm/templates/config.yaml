apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ .Release.Name }}-config
  namespace: {{ .Release.Namespace | quote }}
data:
  joiner.yaml: {{ .Files.Get "files/joiner.yaml" | toJson }}
