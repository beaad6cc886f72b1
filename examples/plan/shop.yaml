# A web tier spread over zones, a cache with one replica to a node, workers that take spot, and a log shipper.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: web
spec:
  replicas: 18
  selector:
    matchLabels: { app: web }
  template:
    metadata:
      labels: { app: web }
    spec:
      topologySpreadConstraints:
        - topologyKey: topology.kubernetes.io/zone
          maxSkew: 1
          whenUnsatisfiable: DoNotSchedule
          labelSelector:
            matchLabels: { app: web }
      containers:
        - name: web
          image: example.com/web
          resources:
            requests: { cpu: "1", memory: 1536Mi }
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: cache
spec:
  replicas: 3
  serviceName: cache
  selector:
    matchLabels: { app: cache }
  template:
    metadata:
      labels: { app: cache }
    spec:
      affinity:
        podAntiAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
            - topologyKey: kubernetes.io/hostname
              labelSelector:
                matchLabels: { app: cache }
      containers:
        - name: cache
          image: example.com/cache
          resources:
            requests: { cpu: 500m, memory: 12Gi }
---
apiVersion: batch/v1
kind: Job
metadata:
  name: thumbnails
spec:
  parallelism: 20
  template:
    spec:
      restartPolicy: Never
      tolerations: [{ key: spot, operator: Exists }]
      containers:
        - name: worker
          image: example.com/thumbnails
          resources:
            requests: { cpu: 1500m, memory: 2Gi }
---
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: logs
spec:
  selector:
    matchLabels: { app: logs }
  template:
    metadata:
      labels: { app: logs }
    spec:
      tolerations: [{ operator: Exists }]
      containers:
        - name: logs
          image: example.com/logs
          resources:
            requests: { cpu: 100m, memory: 128Mi }
