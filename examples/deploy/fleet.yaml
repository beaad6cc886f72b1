# yaml-language-server: $schema=../../joiner.schema.json
#
# One hub for four clusters. Deploy it with:
#   npm run cdk -- deploy --all -c config=examples/deploy/fleet.yaml
account: "111111111111"
region: us-east-1
alarmTopic: arn:aws:sns:us-east-1:111111111111:on-call
network:
  vpcId: vpc-0a1b2c3d
  subnetIds: [subnet-0a1b2c3d, subnet-4e5f6a7b]

clusters:
  # Beside the hub, with a private endpoint.
  - name: tools
    privateEndpoint:
      securityGroupId: sg-0a1b2c3d

  # In another account. Karpenter still runs it, so Joiner only says what it would do.
  - name: production
    account: "222222222222"
    mode: observe

  # In another region, under the same EKS name.
  - name: production-eu
    clusterName: production
    region: eu-west-1
    settings:
      spotToSpotConsolidation: false

  # Self-managed, with one team's nodes in that team's account.
  - name: research
    kubeconfig: { secretId: joiner/research }
    install: { secretId: joiner/research-admin }
    nodeRoles: [research-nodes]
    accounts:
      genomics: { account: "333333333333" }
