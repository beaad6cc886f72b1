# Four workers that start together, in one zone. Joiner buys all of their nodes or none.
apiVersion: scheduling.x-k8s.io/v1alpha1
kind: PodGroup
metadata:
  name: train
  annotations:
    joiner.sh/topology-key: topology.kubernetes.io/zone
spec:
  minMember: 4
---
apiVersion: batch/v1
kind: Job
metadata:
  name: train
spec:
  parallelism: 4
  completions: 4
  template:
    metadata:
      labels: { scheduling.x-k8s.io/pod-group: train }
    spec:
      restartPolicy: Never
      containers:
        - name: worker
          image: train
          resources:
            requests: { cpu: "3", memory: 8Gi }
            limits: { nvidia.com/gpu: 1 }
---
apiVersion: karpenter.sh/v1
kind: NodePool
metadata:
  name: gpus
spec:
  template:
    spec:
      nodeClassRef: { group: karpenter.k8s.aws, kind: EC2NodeClass, name: default }
      requirements:
        - { key: karpenter.k8s.aws/instance-category, operator: In, values: [g] }
        - { key: kubernetes.io/arch, operator: In, values: [amd64] }
        - { key: karpenter.sh/capacity-type, operator: In, values: [on-demand] }
