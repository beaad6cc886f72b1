# Helm, for the tests of the chart. `node scripts/install.js helm` puts it in .toolchain-helm.
name: joiner-helm
channels:
  - conda-forge
dependencies:
  - kubernetes-helm=4.2.0
