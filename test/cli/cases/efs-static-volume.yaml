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
metadata: { name: files }
spec:
  capacity: { storage: 10Gi }
  accessModes: [ReadWriteMany]
  csi: { driver: efs.csi.aws.com, volumeHandle: files }
  storageClassName: ""
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata: { name: shared }
spec: { accessModes: [ReadWriteMany], resources: { requests: { storage: 10Gi } }, storageClassName: "" }
---
apiVersion: apps/v1
kind: Deployment
metadata: { name: web }
spec:
  replicas: 2
  selector: { matchLabels: { app: web } }
  template:
    metadata: { labels: { app: web } }
    spec:
      containers: [{ name: app, image: app, resources: { requests: { cpu: 500m } } }]
      volumes: [{ name: data, persistentVolumeClaim: { claimName: shared } }]
