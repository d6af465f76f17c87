name: causalmask
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python>=3.11,<3.13
  - anywidget
  - cloudpickle
  - gymnasium>=1.2
  - ipywidgets
  - joblib
  - jupyterlab
  - matplotlib-base
  - nbclient
  - nbformat
  - nbval
  - networkx
  - numpy>=2
  - pandas
  - pooch
  - pytorch-cpu>=2.6
  - scipy
  - tqdm
  - pip
  - pip:
      - -e .
