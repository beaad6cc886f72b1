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
        - { key: node.kubernetes.io/instance-type, operator: In, values: [m5.large] }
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
          [{ matchExpressions: [{ key: topology.kubernetes.io/zone, operator: In, values: [us-east-1f] }] }],
      }
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata: { name: data, annotations: { pv.kubernetes.io/bind-completed: "yes" } }
spec: { accessModes: [ReadWriteOnce], resources: { requests: { storage: 10Gi } }, volumeName: vol }
status: { phase: Bound }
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
      containers: [{ name: app, image: app, resources: { requests: { cpu: "1" } } }]
      volumes: [{ name: data, persistentVolumeClaim: { claimName: data } }]
