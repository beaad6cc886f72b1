# Nodes for the kOps instance group "nodes" of prod.example.com, from the node script that kOps 1.34 and later write.
# The guide is docs/kops.md.
apiVersion: karpenter.k8s.aws/v1
kind: EC2NodeClass
metadata:
  name: nodes
spec:
  amiFamily: Custom
  amiSelectorTerms:
    - ssmParameter: /aws/service/canonical/ubuntu/server/24.04/stable/current/amd64/hvm/ebs-gp3/ami-id
  instanceProfile: nodes.prod.example.com
  subnetSelectorTerms:
    - tags:
        KubernetesCluster: prod.example.com
        SubnetType: Private
  securityGroupSelectorTerms:
    - name: nodes.prod.example.com
  # kOps lets no node join without the first two.
  tags:
    KubernetesCluster: prod.example.com
    kops.k8s.io/instancegroup: nodes
    k8s.io/role/node: "1"
  blockDeviceMappings:
    - deviceName: /dev/sda1
      ebs: { volumeSize: 64Gi, volumeType: gp3, encrypted: true }
  kubelet:
    maxPods: 110
  userData: |
    # Replace this with STATE_STORE/prod.example.com/igconfig/node/nodes/nodeupscript.sh
---
apiVersion: karpenter.sh/v1
kind: NodePool
metadata:
  name: nodes
spec:
  template:
    spec:
      nodeClassRef: { group: karpenter.k8s.aws, kind: EC2NodeClass, name: nodes }
      requirements:
        - { key: kubernetes.io/arch, operator: In, values: [amd64] }
        - { key: karpenter.sh/capacity-type, operator: In, values: [spot, on-demand] }
        - { key: karpenter.k8s.aws/instance-category, operator: In, values: [c, m, r] }
  limits:
    cpu: 200
