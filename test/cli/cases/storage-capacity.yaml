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
apiVersion: storage.k8s.io/v1
kind: CSIDriver
metadata: { name: san.example.com }
spec: { storageCapacity: true }
---
apiVersion: storage.k8s.io/v1
kind: StorageClass
metadata: { name: san }
provisioner: san.example.com
volumeBindingMode: WaitForFirstConsumer
---
apiVersion: storage.k8s.io/v1
kind: CSIStorageCapacity
metadata: { name: san-a }
storageClassName: san
nodeTopology: { matchLabels: { topology.kubernetes.io/zone: us-east-1a } }
capacity: 10Gi
---
apiVersion: storage.k8s.io/v1
kind: CSIStorageCapacity
metadata: { name: san-b }
storageClassName: san
nodeTopology: { matchLabels: { topology.kubernetes.io/zone: us-east-1b } }
capacity: 1Ti
---
apiVersion: storage.k8s.io/v1
kind: CSIStorageCapacity
metadata: { name: san-c }
storageClassName: san
nodeTopology: { matchLabels: { topology.kubernetes.io/zone: us-east-1c } }
capacity: 10Gi
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata: { name: data }
spec: { accessModes: [ReadWriteOnce], resources: { requests: { storage: 100Gi } }, storageClassName: san }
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
