# One EKS cluster, scaled by "joiner run" with the AWS credentials of the process.
region: us-east-1
clusters:
  - name: production
    interruptionQueue: production-interruptions
