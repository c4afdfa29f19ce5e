# conda env create -f environment.yml && conda activate esvm && make book test
name: esvm
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python>=3.11,<3.14
  - make
  - pip
  # The library
  - joblib>=1.4
  - llvmlite>=0.44
  - matplotlib-base>=3.9
  - numba>=0.61
  - numpy>=2
  - pillow>=11
  - pycocotools>=2.0.8
  - scikit-image>=0.25
  - scikit-learn>=1.6
  - scipy>=1.14
  - threadpoolctl>=3.5
  - tqdm>=4.66
  # The book and its tests
  - distributed
  - hypothesis
  - jupyter-book>=1.0.4,<2
  - jupyterlab
  - nbval>=0.11
  - pandas>=2.2
  - pooch>=1.8
  - psutil>=5.9
  - pytest>=8
  - pytest-xdist
  - pip:
      - sphinx-exercise>=1.0
      - sphinx-mathjax-offline
      - --editable .
      - --editable book
