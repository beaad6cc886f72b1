# A pool whose nodes run, and are billed, in the account that joiner.yaml calls "payments".
# The cluster must be self-managed. The guide is docs/accounts.md.
apiVersion: karpenter.k8s.aws/v1
kind: EC2NodeClass
metadata:
  name: payments
  annotations:
    joiner.sh/account: payments
spec:
  # The role, subnets and security groups are those of the payments account.
  role: node-role
  amiSelectorTerms:
    - alias: al2023@latest
  subnetSelectorTerms:
    - tags: { karpenter.sh/discovery: sandbox }
  securityGroupSelectorTerms:
    - tags: { karpenter.sh/discovery: sandbox }
---
apiVersion: karpenter.sh/v1
kind: NodePool
metadata:
  name: payments
spec:
  template:
    spec:
      nodeClassRef: { group: karpenter.k8s.aws, kind: EC2NodeClass, name: payments }
      requirements:
        - { key: karpenter.sh/capacity-type, operator: In, values: [spot] }
        - { key: karpenter.k8s.aws/instance-category, operator: In, values: [c, m, r] }
      # Only pods that ask for this account run up its bill.
      taints:
        - { key: joiner.sh/account, value: payments, effect: NoSchedule }
