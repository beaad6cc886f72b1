# What `npm start -- --provider cluster-api` applies to the workload cluster.
apiVersion: karpenter.cluster.x-k8s.io/v1alpha1
kind: ClusterAPINodeClass
metadata:
  name: default
spec: {}
---
apiVersion: karpenter.sh/v1
kind: NodePool
metadata:
  name: general
spec:
  template:
    spec:
      nodeClassRef: { group: karpenter.cluster.x-k8s.io, kind: ClusterAPINodeClass, name: default }
      requirements: []
  disruption:
    consolidateAfter: 5s
    budgets: [{ nodes: 100% }]
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: web
spec:
  replicas: 5
  selector:
    matchLabels: { app: web }
  template:
    metadata:
      labels: { app: web }
    spec:
      containers:
        - name: web
          image: example.com/web
          resources:
            requests: { cpu: "3", memory: 4Gi }
