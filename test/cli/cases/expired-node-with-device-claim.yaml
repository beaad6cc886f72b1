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
      expireAfter: 5h
      requirements:
        - { key: karpenter.sh/capacity-type, operator: In, values: [on-demand] }
        - { key: node.kubernetes.io/instance-type, operator: In, values: [g6.xlarge] }
---
apiVersion: v1
kind: Node
metadata:
  name: n1
  labels:
    {
      karpenter.sh/nodepool: default,
      karpenter.sh/capacity-type: on-demand,
      node.kubernetes.io/instance-type: g6.xlarge,
      topology.kubernetes.io/zone: us-east-1a,
      kubernetes.io/hostname: n1,
      karpenter.sh/initialized: "true",
    }
spec: { providerID: "aws:///us-east-1a/i-n1" }
status: { allocatable: { cpu: 3920m, memory: 14Gi, pods: 58 }, conditions: [{ type: Ready, status: "True" }] }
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
      node.kubernetes.io/instance-type: g6.xlarge,
      topology.kubernetes.io/zone: us-east-1a,
    }
spec:
  { nodeClassRef: { group: karpenter.k8s.aws, kind: EC2NodeClass, name: default }, requirements: [], expireAfter: 5h }
status:
  providerID: "aws:///us-east-1a/i-n1"
  conditions:
    [
      { type: Launched, status: "True", lastTransitionTime: "2026-09-01T06:00:00Z" },
      { type: Registered, status: "True", lastTransitionTime: "2026-09-01T06:00:00Z" },
      { type: Initialized, status: "True", lastTransitionTime: "2026-09-01T06:00:00Z" },
    ]
---
apiVersion: resource.k8s.io/v1
kind: DeviceClass
metadata: { name: gpu.nvidia.com }
spec:
  {
    selectors:
      [
        {
          cel: { expression: "device.driver == 'gpu.nvidia.com' && device.attributes['gpu.nvidia.com'].type == 'gpu'" },
        },
      ],
  }
---
apiVersion: resource.k8s.io/v1
kind: ResourceClaimTemplate
metadata: { name: gpu }
spec: { spec: { devices: { requests: [{ name: gpu, exactly: { deviceClassName: gpu.nvidia.com } }] } } }
---
apiVersion: v1
kind: Pod
metadata:
  {
    name: train-0,
    ownerReferences: [{ apiVersion: apps/v1, kind: ReplicaSet, name: train, uid: train, controller: true }],
  }
spec:
  nodeName: n1
  containers: [{ name: app, image: app, resources: { requests: { cpu: "3" }, claims: [{ name: gpu }] } }]
  resourceClaims: [{ name: gpu, resourceClaimTemplateName: gpu }]
---
apiVersion: v1
kind: Pod
metadata:
  {
    name: train-1,
    ownerReferences: [{ apiVersion: apps/v1, kind: ReplicaSet, name: train, uid: train, controller: true }],
  }
spec:
  containers: [{ name: app, image: app, resources: { requests: { cpu: "3" }, claims: [{ name: gpu }] } }]
  resourceClaims: [{ name: gpu, resourceClaimTemplateName: gpu }]
status:
  phase: Pending
  conditions:
    [{ type: PodScheduled, status: "False", reason: Unschedulable, lastTransitionTime: "2026-09-01T12:00:00Z" }]
