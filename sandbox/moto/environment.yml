# moto, a second opinion on AWS's wire formats. `node scripts/install.js moto` puts it in .toolchain-moto.
name: joiner-moto
channels:
  - conda-forge
dependencies:
  - flask=3.1.3
  - flask-cors=6.0.2
  - jsonpath-ng=1.8.0
  - moto=5.1.22
  - python=3.13.16
