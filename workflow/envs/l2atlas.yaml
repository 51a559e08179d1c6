# For `--sdm conda`, which is optional: ./reproduce sets up the pinned environment.
# Probes also need CuPy and cuda-bindings for the host's driver.
channels: [conda-forge]
dependencies:
  - python>=3.11
  - jinja2
  - jsonschema
  - matplotlib-base
  - numpy>=2
  - nvidia-ml-py
  - pandas
  - pyarrow>=23
  - pyyaml
  - scikit-learn
  - scipy
