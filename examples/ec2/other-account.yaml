# A pool whose nodes run, and are billed, in the account that joiner.yaml calls "payments".
# The cluster is one made with kubeadm. The guide is docs/accounts.md.
apiVersion: karpenter.k8s.aws/v1
kind: EC2NodeClass
metadata:
  name: payments
  annotations:
    joiner.sh/account: payments
spec:
  # The role, image, subnets and security groups are those of the payments account.
  role: node-role
  amiFamily: Custom
  # An image with cloud-init, the AWS CLI, containerd, kubelet and kubeadm, such as image-builder makes.
  amiSelectorTerms:
    - name: kubeadm-node-*
      owner: self
  subnetSelectorTerms:
    - tags: { karpenter.sh/discovery: sandbox }
  securityGroupSelectorTerms:
    - tags: { karpenter.sh/discovery: sandbox }
  blockDeviceMappings:
    - deviceName: /dev/sda1
      ebs: { volumeSize: 64Gi, volumeType: gp3, encrypted: true }
  kubelet:
    maxPods: 110
  userData: |
    #!/bin/bash
    set -euo pipefail
    zone=$(cloud-init query v1.availability_zone)
    instance=$(cloud-init query v1.instance_id)
    # The parameter holds what "kubeadm token create --print-join-command" printed, so no token is in this class.
    join=$(aws ssm get-parameter --region "$(cloud-init query v1.region)" --name /kubeadm/join \
      --with-decryption --query Parameter.Value --output text)
    read -r _ _ endpoint _ token _ ca_hash <<<"$join"
    config=$(mktemp)
    cat >"$config" <<EOF
    apiVersion: kubeadm.k8s.io/v1beta4
    kind: JoinConfiguration
    discovery:
      bootstrapToken:
        apiServerEndpoint: "$endpoint"
        token: "$token"
        caCertHashes: ["$ca_hash"]
    nodeRegistration:
      # Joiner lifts this once the Node has its pool's labels and taints.
      taints:
        - { key: karpenter.sh/unregistered, effect: NoExecute }
      kubeletExtraArgs:
        - { name: provider-id, value: "aws:///$zone/$instance" }
        - { name: rotate-server-certificates, value: "true" }
    EOF
    kubeadm join --config "$config"
    rm "$config"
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
