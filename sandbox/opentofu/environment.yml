# OpenTofu and the AWS provider, 1.4 GB, for one slow test. `node scripts/install.js opentofu` puts them in .toolchain-opentofu.
name: joiner-opentofu
channels:
  - conda-forge
dependencies:
  - opentofu=1.11.5
  - terraform-provider-aws=6.46.0
