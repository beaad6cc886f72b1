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
        - { key: node.kubernetes.io/instance-type, operator: In, values: [m5.4xlarge] }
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
metadata: { name: work, annotations: { pv.kubernetes.io/bind-completed: "yes" } }
spec: { accessModes: [ReadWriteOnce], resources: { requests: { storage: 10Gi } }, volumeName: vol }
status: { phase: Bound }
---
apiVersion: batch/v1
kind: Job
metadata: { name: step }
spec:
  parallelism: 60
  completions: 60
  template:
    spec:
      restartPolicy: Never
      containers: [{ name: app, image: app, resources: { requests: { cpu: 100m } } }]
      volumes: [{ name: data, persistentVolumeClaim: { claimName: work } }]
