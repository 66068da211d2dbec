name: replicate
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python>=3.11
  - make
  - pip
  - autograd>=1.8
  - chardet>=7.4
  - click>=8.2
  - dateparser>=1.2
  - ftfy>=6.3
  - jinja2>=3.1
  - joblib>=1.5
  - matplotlib-base>=3.9
  - nltk>=3.9
  - numba>=0.61
  - numpy>=2.1
  - pandas>=3.0
  - platformdirs>=4
  - pooch>=1.8
  - pyarrow>=20
  - python-calamine>=0.4
  - scikit-learn>=1.7
  - scipy>=1.15
  - threadpoolctl>=3.5
  - tqdm>=4.66
  - xopen>=2.0
  # The book and the tests
  - distributed
  - hypothesis
  - jupyter-book>=1,<2
  - jupyterlab
  - mypy
  - nbval
  - openpyxl
  - pytest
  - pytest-xdist
  - ruff
  - pip:
      # The stored outputs depend on this exact dictionary of lemmas.
      - simplemma==2.0.0
      - sphinx-mathjax-offline
      - stop-words>=2025.11
      - stopwordsiso>=0.7
      - icu4py>=1.1
