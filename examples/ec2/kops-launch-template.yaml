# Nodes for the kOps instance group "nodes" of prod.example.com, from the launch template that kOps keeps for it.
# The guide is docs/kops.md.
apiVersion: joiner.sh/v1alpha1
kind: LaunchTemplateNodeClass
metadata:
  name: nodes
spec:
  launchTemplateSelectorTerms:
    - name: nodes.prod.example.com
  subnetSelectorTerms:
    - tags:
        KubernetesCluster: prod.example.com
        SubnetType: Private
  # What kOps tells the kubelet. It changes no node: it is how Joiner knows what will fit.
  kubelet:
    maxPods: 110
---
apiVersion: karpenter.sh/v1
kind: NodePool
metadata:
  name: nodes
spec:
  template:
    spec:
      nodeClassRef: { group: joiner.sh, kind: LaunchTemplateNodeClass, name: nodes }
      requirements:
        - { key: karpenter.sh/capacity-type, operator: In, values: [spot, on-demand] }
        - { key: karpenter.k8s.aws/instance-category, operator: In, values: [c, m, r] }
        - { key: joiner.sh/instance-cpu, operator: Lt, values: ["33"] }
  limits:
    cpu: 200
