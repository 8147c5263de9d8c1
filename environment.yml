# For conda and Binder. The packages are pyproject.toml's, at requirements.lock's versions.
name: balloons-and-robbers
channels: [conda-forge]
dependencies:
  - python=3.14
  - pip
  - pip:
      - --constraint requirements.lock
      - --editable .[book]
