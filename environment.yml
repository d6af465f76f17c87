name: causalmask
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python>=3.11,<3.13
  - anywidget
  - gymnasium>=1.2
  - ipywidgets
  - joblib
  - jupyterlab
  - matplotlib-base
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
