# yaml-language-server: $schema=./joiner.schema.json
#
# What `npm run cdk -- deploy` deploys. docs/deploy.md describes every key.
clusters:
  - name: production # an EKS cluster in the account and region of your credentials
