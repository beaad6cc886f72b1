# A pod that claims a GPU with more than 20 GiB through dynamic resource allocation. NVIDIA's driver makes the class.
apiVersion: resource.k8s.io/v1
kind: DeviceClass
metadata:
  name: gpu.nvidia.com
spec:
  selectors:
    - cel: { expression: "device.driver == 'gpu.nvidia.com'" }
---
apiVersion: resource.k8s.io/v1
kind: ResourceClaimTemplate
metadata:
  name: large-gpu
spec:
  spec:
    devices:
      requests:
        - name: gpu
          exactly:
            deviceClassName: gpu.nvidia.com
            selectors:
              - cel: { expression: "device.capacity['gpu.nvidia.com'].memory.isGreaterThan(quantity('20Gi'))" }
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: infer
spec:
  replicas: 2
  selector:
    matchLabels: { app: infer }
  template:
    metadata:
      labels: { app: infer }
    spec:
      resourceClaims:
        - { name: gpu, resourceClaimTemplateName: large-gpu }
      containers:
        - name: main
          image: infer
          resources:
            requests: { cpu: "1", memory: 4Gi }
            claims: [{ name: gpu }]
---
apiVersion: karpenter.sh/v1
kind: NodePool
metadata:
  name: gpus
spec:
  template:
    spec:
      nodeClassRef: { group: karpenter.k8s.aws, kind: EC2NodeClass, name: default }
      requirements:
        - { key: karpenter.k8s.aws/instance-category, operator: In, values: [g] }
        - { key: kubernetes.io/arch, operator: In, values: [amd64] }
        - { key: karpenter.sh/capacity-type, operator: In, values: [on-demand] }
