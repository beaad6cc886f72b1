apiVersion: karpenter.k8s.aws/v1
kind: EC2NodeClass
metadata: { name: default }
spec:
  role: node
  amiSelectorTerms: [{ alias: al2023@latest }]
  subnetSelectorTerms: [{ tags: { cluster: demo } }]
  securityGroupSelectorTerms: [{ tags: { cluster: demo } }]
---
apiVersion: karpenter.sh/v1
kind: NodePool
metadata: { name: default }
spec:
  template:
    spec:
      nodeClassRef: { group: karpenter.k8s.aws, kind: EC2NodeClass, name: default }
      requirements:
        - { key: karpenter.sh/capacity-type, operator: In, values: [on-demand] }
        - { key: node.kubernetes.io/instance-type, operator: In, values: [m6i.xlarge, m6i.2xlarge] }
---
apiVersion: karpenter.sh/v1alpha1
kind: NodeOverlay
metadata: { name: huge }
spec: { requirements: [], capacity: { hugepages-2Mi: 8Gi } }
---
apiVersion: apps/v1
kind: Deployment
metadata: { name: db }
spec:
  replicas: 1
  selector: { matchLabels: { app: db } }
  template:
    metadata: { labels: { app: db } }
    spec:
      {
        containers:
          [
            {
              name: app,
              image: app,
              resources: { requests: { cpu: "1", memory: 10Gi }, limits: { hugepages-2Mi: 8Gi } },
            },
          ],
      }
