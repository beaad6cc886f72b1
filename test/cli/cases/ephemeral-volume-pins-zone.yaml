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
        - { key: node.kubernetes.io/instance-type, operator: In, values: [m5.large] }
        - { key: topology.kubernetes.io/zone, operator: In, values: [us-east-1b] }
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
apiVersion: storage.k8s.io/v1
kind: StorageClass
metadata: { name: gp3 }
provisioner: ebs.csi.aws.com
volumeBindingMode: WaitForFirstConsumer
---
apiVersion: v1
kind: PersistentVolume
metadata: { name: vol }
spec:
  capacity: { storage: 10Gi }
  accessModes: [ReadWriteOnce]
  csi: { driver: ebs.csi.aws.com, volumeHandle: vol }
  nodeAffinity:
    required:
      {
        nodeSelectorTerms:
          [{ matchExpressions: [{ key: topology.kubernetes.io/zone, operator: In, values: [us-east-1a] }] }],
      }
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: web-0-scratch
  annotations: { pv.kubernetes.io/bind-completed: "yes" }
  ownerReferences: [{ apiVersion: v1, kind: Pod, name: web-0, uid: web-0, controller: true }]
spec:
  { accessModes: [ReadWriteOnce], resources: { requests: { storage: 10Gi } }, volumeName: vol, storageClassName: gp3 }
status: { phase: Bound }
---
apiVersion: v1
kind: Pod
metadata:
  name: web-0
  uid: web-0
  ownerReferences: [{ apiVersion: apps/v1, kind: ReplicaSet, name: web, uid: web, controller: true }]
spec:
  nodeName: n1
  containers: [{ name: app, image: app, resources: { requests: { cpu: "1" } } }]
  volumes:
    - name: scratch
      ephemeral:
        volumeClaimTemplate:
          { spec: { storageClassName: gp3, accessModes: [ReadWriteOnce], resources: { requests: { storage: 10Gi } } } }
