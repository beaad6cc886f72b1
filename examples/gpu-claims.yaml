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
