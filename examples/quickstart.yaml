# What `npm start` runs: one pool, its class, a web tier on demand, and workers on spot.
apiVersion: karpenter.sh/v1
kind: NodePool
metadata:
  name: general
spec:
  template:
    spec:
      nodeClassRef: { group: karpenter.k8s.aws, kind: EC2NodeClass, name: default }
      requirements:
        - { key: karpenter.sh/capacity-type, operator: In, values: [spot, on-demand] }
        - { key: kubernetes.io/arch, operator: In, values: [amd64] }
        - { key: karpenter.k8s.aws/instance-category, operator: In, values: [c, m, r] }
        - { key: karpenter.k8s.aws/instance-generation, operator: Gt, values: ["4"] }
  disruption:
    consolidateAfter: 5s
    budgets: [{ nodes: 100% }]
---
apiVersion: karpenter.k8s.aws/v1
kind: EC2NodeClass
metadata:
  name: default
spec:
  role: node-role
  amiSelectorTerms: [{ alias: al2023@latest }]
  subnetSelectorTerms: [{ tags: { karpenter.sh/discovery: sandbox } }]
  securityGroupSelectorTerms: [{ tags: { karpenter.sh/discovery: sandbox } }]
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
      nodeSelector: { karpenter.sh/capacity-type: on-demand }
      containers:
        - name: web
          image: example.com/web
          resources:
            requests: { cpu: "3", memory: 4Gi }
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: worker
spec:
  replicas: 3
  selector:
    matchLabels: { app: worker }
  template:
    metadata:
      labels: { app: worker }
    spec:
      nodeSelector: { karpenter.sh/capacity-type: spot }
      containers:
        - name: worker
          image: example.com/worker
          resources:
            requests: { cpu: "1", memory: 8Gi }
