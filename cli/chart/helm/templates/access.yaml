apiVersion: v1
kind: ServiceAccount
metadata:
  name: {{ .Release.Name | quote }}
  namespace: {{ .Release.Namespace | quote }}
  annotations: {{ toJson .Values.serviceAccountAnnotations }}
---
{{ .Files.Get "files/access.yaml" | replace "RELEASE-NAMESPACE" .Release.Namespace | replace "RELEASE-NAME" .Release.Name }}
