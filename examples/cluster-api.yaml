# A pool that scales through Cluster API. See docs/cluster-api.md for where each object goes.
apiVersion: karpenter.cluster.x-k8s.io/v1alpha1
kind: ClusterAPINodeClass
metadata:
  name: default
spec:
  scalableResourceSelector:
    matchLabels:
      tier: general
---
apiVersion: karpenter.sh/v1
kind: NodePool
metadata:
  name: general
spec:
  template:
    spec:
      nodeClassRef: { group: karpenter.cluster.x-k8s.io, kind: ClusterAPINodeClass, name: default }
      requirements:
        - { key: kubernetes.io/arch, operator: In, values: [amd64] }
  limits:
    cpu: "200"
---
# One instance type. Add a MachineDeployment like it for each size and zone.
apiVersion: cluster.x-k8s.io/v1beta2
kind: MachineDeployment
metadata:
  name: medium
  namespace: default
  labels:
    node.cluster.x-k8s.io/karpenter-member: ""
    tier: general
  annotations:
    capacity.cluster-autoscaler.kubernetes.io/cpu: "4"
    capacity.cluster-autoscaler.kubernetes.io/memory: 16Gi
    cluster.x-k8s.io/cluster-api-autoscaler-node-group-max-size: "20"
    joiner.sh/price-per-hour: "0.17"
spec:
  clusterName: sandbox
  replicas: 0 # Leave this out of what GitOps applies, or it will undo Joiner's changes.
  rollout:
    strategy:
      type: OnDelete # Joiner then rolls a changed template, within the pool's budgets.
  selector:
    matchLabels:
      cluster.x-k8s.io/deployment-name: medium
  template:
    spec:
      clusterName: sandbox
      version: v1.34.3
      bootstrap:
        configRef: { apiGroup: bootstrap.cluster.x-k8s.io, kind: KubeadmConfigTemplate, name: worker }
      infrastructureRef: { apiGroup: infrastructure.cluster.x-k8s.io, kind: DockerMachineTemplate, name: medium }
