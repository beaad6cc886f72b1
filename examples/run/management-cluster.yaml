# Joiner in a Cluster API management cluster, scaling the workload cluster "edge". See docs/run.md for its RBAC.
apiVersion: v1
kind: Namespace
metadata:
  name: joiner
  labels:
    pod-security.kubernetes.io/enforce: restricted
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: joiner
  namespace: joiner
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: joiner-config
  namespace: joiner
data:
  joiner.yaml: |
    clusters:
      - name: edge
        kubeconfig:
          clusterApiSecret: { namespace: edge, name: edge-kubeconfig }
        poolsKubeconfig: { inCluster: true }
        clusterApi: { namespace: edge }
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: joiner
  namespace: joiner
spec:
  replicas: 2
  selector:
    matchLabels: { app.kubernetes.io/name: joiner }
  template:
    metadata:
      labels: { app.kubernetes.io/name: joiner }
    spec:
      serviceAccountName: joiner
      securityContext:
        runAsNonRoot: true
        seccompProfile: { type: RuntimeDefault }
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: { app.kubernetes.io/name: joiner }
      containers:
        - name: joiner
          image: joiner:0.1.0 # Build the Dockerfile, push it, and name it here.
          ports:
            - { name: http, containerPort: 8080 }
          readinessProbe:
            httpGet: { path: /readyz, port: http }
          livenessProbe:
            httpGet: { path: /healthz, port: http }
            # A long search for savings holds the event loop.
            timeoutSeconds: 10
            failureThreshold: 6
          resources:
            requests: { cpu: 500m, memory: 1Gi }
            limits: { memory: 2Gi }
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: { drop: [ALL] }
          volumeMounts:
            - { name: config, mountPath: /etc/joiner, readOnly: true }
      volumes:
        - name: config
          configMap: { name: joiner-config }
