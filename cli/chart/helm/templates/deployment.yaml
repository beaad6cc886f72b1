{{- $labels := dict "app.kubernetes.io/name" "joiner" "app.kubernetes.io/instance" .Release.Name }}
{{- /* The config is read once, at the start, so a change to it must replace the pods. */}}
{{- $digest := dict "checksum/config" (.Files.Get "files/joiner.yaml" | sha256sum) }}
{{- $kubeconfigs := .Files.Get "files/kubeconfigs.json" | fromJsonArray }}
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ .Release.Name | quote }}
  namespace: {{ .Release.Namespace | quote }}
  labels: {{ toJson $labels }}
spec:
  replicas: {{ .Values.replicas }}
  selector:
    matchLabels: {{ toJson $labels }}
  template:
    metadata:
      labels: {{ toJson $labels }}
      annotations: {{ merge $digest .Values.podAnnotations | toJson }}
    spec:
      serviceAccountName: {{ .Release.Name | quote }}
      priorityClassName: {{ .Values.priorityClassName | quote }}
      imagePullSecrets: {{ toJson .Values.imagePullSecrets }}
      nodeSelector: {{ toJson .Values.nodeSelector }}
      affinity: {{ toJson .Values.affinity }}
      tolerations: {{ toJson .Values.tolerations }}
      securityContext:
        runAsNonRoot: true
        seccompProfile: { type: RuntimeDefault }
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {{ toJson $labels }}
      containers:
        - name: joiner
          {{- $repository := required "Set image.repository to where you pushed the image of Joiner's Dockerfile." .Values.image.repository }}
          image: {{ printf "%s:%s" $repository (.Values.image.tag | default .Chart.AppVersion) | quote }}
          args: {{ concat (list "run" "--config" "/etc/joiner/joiner.yaml" "--listen" ":8080") .Values.extraArgs | toJson }}
          env: {{ toJson .Values.env }}
          ports:
            - { name: http, containerPort: 8080 }
          readinessProbe:
            httpGet: { path: /readyz, port: http }
          livenessProbe:
            httpGet: { path: /healthz, port: http }
            # A long search for savings holds the event loop.
            timeoutSeconds: 10
            failureThreshold: 6
          resources: {{ toJson .Values.resources }}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: { drop: [ALL] }
          volumeMounts:
            - { name: config, mountPath: /etc/joiner, readOnly: true }
            {{- range .Values.extraVolumeMounts }}
            - {{ toJson . }}
            {{- end }}
      volumes:
        - name: config
          projected:
            sources:
              - configMap: { name: {{ .Release.Name }}-config }
              {{- if $kubeconfigs }}
              - secret:
                  name: {{ required (printf "Set kubeconfigSecret to a Secret with the keys %s." (join ", " $kubeconfigs)) .Values.kubeconfigSecret | quote }}
                  items:
                    {{- range $kubeconfigs }}
                    - { key: {{ quote . }}, path: {{ quote . }} }
                    {{- end }}
              {{- end }}
        {{- range .Values.extraVolumes }}
        - {{ toJson . }}
        {{- end }}
