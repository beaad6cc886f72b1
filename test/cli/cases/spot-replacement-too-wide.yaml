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
  disruption: { consolidateAfter: 1m }
  template:
    spec:
      nodeClassRef: { group: karpenter.k8s.aws, kind: EC2NodeClass, name: default }
      requirements:
        - { key: karpenter.sh/capacity-type, operator: In, values: [spot] }
        - { key: karpenter.k8s.aws/instance-category, operator: In, values: [c, m, r] }
---
apiVersion: v1
kind: Node
metadata:
  name: n1
  labels:
    {
      karpenter.sh/nodepool: default,
      karpenter.sh/capacity-type: spot,
      node.kubernetes.io/instance-type: m5.4xlarge,
      topology.kubernetes.io/zone: us-east-1a,
      kubernetes.io/hostname: n1,
      karpenter.sh/initialized: "true",
    }
spec: { providerID: "aws:///us-east-1a/i-n1" }
status: { allocatable: { cpu: 15890m, memory: 57Gi, pods: 234 }, conditions: [{ type: Ready, status: "True" }] }
---
apiVersion: karpenter.sh/v1
kind: NodeClaim
metadata:
  name: n1
  creationTimestamp: "2026-09-01T06:00:00Z"
  labels:
    {
      karpenter.sh/nodepool: default,
      karpenter.sh/capacity-type: spot,
      node.kubernetes.io/instance-type: m5.4xlarge,
      topology.kubernetes.io/zone: us-east-1a,
    }
spec: { nodeClassRef: { group: karpenter.k8s.aws, kind: EC2NodeClass, name: default }, requirements: [] }
status:
  providerID: "aws:///us-east-1a/i-n1"
  conditions:
    [
      { type: Launched, status: "True", lastTransitionTime: "2026-09-01T06:00:00Z" },
      { type: Registered, status: "True", lastTransitionTime: "2026-09-01T06:00:00Z" },
      { type: Initialized, status: "True", lastTransitionTime: "2026-09-01T06:00:00Z" },
    ]
---
apiVersion: v1
kind: Pod
metadata:
  { name: web-0, ownerReferences: [{ apiVersion: apps/v1, kind: ReplicaSet, name: web, uid: web, controller: true }] }
spec: { nodeName: n1, containers: [{ name: app, image: app, resources: { requests: { cpu: "1" } } }] }
