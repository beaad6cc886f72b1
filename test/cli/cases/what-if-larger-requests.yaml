apiVersion: joiner.sh/v1
kind: ClusterSnapshot
metadata: { name: snapshot }
takenAt: "2026-09-01T12:00:00Z"
---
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
  disruption: { consolidateAfter: Never }
  template:
    spec:
      nodeClassRef: { group: karpenter.k8s.aws, kind: EC2NodeClass, name: default }
      requirements:
        - { key: karpenter.sh/capacity-type, operator: In, values: [on-demand] }
        - { key: node.kubernetes.io/instance-type, operator: In, values: [m5.large, m5.xlarge] }
---
apiVersion: v1
kind: Node
metadata:
  name: n1
  labels:
    {
      karpenter.sh/nodepool: default,
      karpenter.sh/capacity-type: on-demand,
      node.kubernetes.io/instance-type: m5.large,
      topology.kubernetes.io/zone: us-east-1a,
      kubernetes.io/hostname: n1,
      karpenter.sh/initialized: "true",
    }
spec: { providerID: "aws:///us-east-1a/i-n1" }
status: { allocatable: { cpu: 1930m, memory: 6903Mi, pods: 29 }, conditions: [{ type: Ready, status: "True" }] }
---
apiVersion: karpenter.sh/v1
kind: NodeClaim
metadata:
  name: n1
  creationTimestamp: "2026-09-01T06:00:00Z"
  labels:
    {
      karpenter.sh/nodepool: default,
      karpenter.sh/capacity-type: on-demand,
      node.kubernetes.io/instance-type: m5.large,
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
apiVersion: apps/v1
kind: Deployment
metadata: { name: web, uid: web }
spec:
  replicas: 1
  selector: { matchLabels: { app: web } }
  template:
    {
      metadata: { labels: { app: web } },
      spec: { containers: [{ name: app, image: app, resources: { requests: { cpu: "1" } } }] },
    }
---
apiVersion: v1
kind: Pod
metadata:
  name: web-5d8f7-a
  labels: { app: web, pod-template-hash: "5d8f7" }
  ownerReferences: [{ apiVersion: apps/v1, kind: ReplicaSet, name: web-5d8f7, uid: web-5d8f7, controller: true }]
spec: { nodeName: n1, containers: [{ name: app, image: app, resources: { requests: { cpu: "1" } } }] }
