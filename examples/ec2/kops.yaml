# Nodes for the kOps instance group "nodes". "joiner kops" prints these for every group. The guide is docs/kops.md.
apiVersion: joiner.sh/v1alpha1
kind: KopsNodeClass
metadata:
  name: nodes
spec:
  stateStore: s3://my-state-store
  instanceGroup: nodes
---
apiVersion: karpenter.sh/v1
kind: NodePool
metadata:
  name: nodes
spec:
  template:
    spec:
      nodeClassRef: { group: joiner.sh, kind: KopsNodeClass, name: nodes }
      requirements:
        - { key: karpenter.sh/capacity-type, operator: In, values: [spot, on-demand] }
        - { key: karpenter.k8s.aws/instance-category, operator: In, values: [c, m, r] }
  limits:
    cpu: 200
