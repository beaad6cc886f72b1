apiVersion: karpenter.k8s.aws/v1
kind: EC2NodeClass
metadata: { name: default }
spec:
  role: node
  amiSelectorTerms: [{ alias: bottlerocket@latest }]
  subnetSelectorTerms: [{ tags: { cluster: demo } }]
  securityGroupSelectorTerms: [{ tags: { cluster: demo } }]
  blockDeviceMappings:
    - { deviceName: /dev/xvda, rootVolume: true, ebs: { volumeSize: 4Gi } }
    - { deviceName: /dev/xvdb, ebs: { volumeSize: 100Gi } }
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
apiVersion: apps/v1
kind: Deployment
metadata: { name: build }
spec:
  replicas: 1
  selector: { matchLabels: { app: build } }
  template:
    metadata: { labels: { app: build } }
    spec: { containers: [{ name: app, image: app, resources: { requests: { cpu: "1", ephemeral-storage: 10Gi } } }] }
