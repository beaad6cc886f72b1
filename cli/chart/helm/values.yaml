# What Joiner serves, and the rights that follow from it, are in files/. Change joiner.yaml and run "joiner chart" again.

image:
  # Required. Build the Dockerfile, push it, and name it here.
  repository: ""
  # Default: the chart's appVersion.
  tag: ""
imagePullSecrets: []

# One copy acts on each cluster, and the others stand by.
replicas: 2
resources:
  requests: { cpu: 500m, memory: 1Gi }
  limits: { memory: 2Gi }

# A Secret with a key for each kubeconfig that joiner.yaml names by a relative path.
kubeconfigSecret: ""
# For AWS credentials, such as eks.amazonaws.com/role-arn.
serviceAccountAnnotations: {}

extraArgs: []
env: []
extraVolumes: []
extraVolumeMounts: []
podAnnotations: {}
priorityClassName: ""
# Keep Joiner off the nodes that it manages.
nodeSelector: {}
affinity: {}
tolerations: []
