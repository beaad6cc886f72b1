# Karpenter's v1alpha5 API, for `joiner migrate`.
apiVersion: karpenter.sh/v1alpha5
kind: Provisioner
metadata:
  name: general
spec:
  providerRef: { name: general }
  consolidation: { enabled: true }
  kubeletConfiguration: { maxPods: 58 }
  limits:
    resources: { cpu: 200 }
---
apiVersion: karpenter.k8s.aws/v1alpha1
kind: AWSNodeTemplate
metadata:
  name: general
spec:
  amiFamily: Bottlerocket
  subnetSelector: { karpenter.sh/discovery: sandbox }
  securityGroupSelector: { karpenter.sh/discovery: sandbox }
