# A staging cluster that sleeps at night and at weekends, and keeps two stopped instances ready for builds.
apiVersion: karpenter.k8s.aws/v1
kind: EC2NodeClass
metadata:
  name: default
  annotations:
    joiner.sh/disk: "{ perCpu: 4Gi, fitPods: true, min: 30Gi, max: 500Gi }"
spec:
  role: node-role
  amiSelectorTerms: [{ alias: al2023@latest }]
  subnetSelectorTerms: [{ tags: { karpenter.sh/discovery: staging } }]
  securityGroupSelectorTerms: [{ tags: { karpenter.sh/discovery: staging } }]
---
apiVersion: karpenter.sh/v1
kind: NodePool
metadata:
  name: general
  annotations:
    joiner.sh/sleep: |
      schedule: "0 19 * * mon-fri"
      until: "0 7 * * mon-fri"
      timeZone: Europe/Berlin
      terminationGracePeriod: 5m
    joiner.sh/min-nodes: "3"
    joiner.sh/min-on-demand: 30%
    joiner.sh/standby: |
      nodes: 2
      instanceTypes: [m6i.xlarge]
      images: [golang:1.25]
spec:
  template:
    spec:
      nodeClassRef: { group: karpenter.k8s.aws, kind: EC2NodeClass, name: default }
      requirements:
        - { key: karpenter.sh/capacity-type, operator: In, values: [spot, on-demand] }
        - { key: karpenter.k8s.aws/instance-family, operator: In, values: [c6i, m6i, r6i] }
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: shop
spec:
  replicas: 12
  selector:
    matchLabels: { app: shop }
  template:
    metadata:
      labels: { app: shop }
    spec:
      containers:
        - name: shop
          image: nginx:1.29
          resources:
            requests: { cpu: 900m, memory: 2Gi }
