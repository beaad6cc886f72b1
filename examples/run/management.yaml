# For "joiner chart": Joiner in a Cluster API management cluster, scaling the workload cluster "edge".
clusters:
  - name: edge
    kubeconfig:
      clusterApiSecret: { namespace: edge, name: edge-kubeconfig }
    poolsKubeconfig: { inCluster: true }
    clusterApi: { namespace: edge }
