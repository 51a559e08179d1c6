# For `--sdm conda`, which is optional: ./reproduce sets up the pinned environment.
# Probes run in the Python that started Snakemake, so CuPy is not here.
channels: [conda-forge]
dependencies:
  - python>=3.11
  - filelock>=4
  - jinja2>=3.1
  - matplotlib-base>=3.9
  - numba>=0.61
  - numpy>=2.0
  - nvidia-ml-py>=12
  - pandas>=2.2
  - pyarrow>=23
  - pydantic>=2.11
  - pyyaml>=6
  - scikit-learn>=1.5
  - scipy>=1.13
  - threadpoolctl>=3.1
  - typing-extensions>=4.12
