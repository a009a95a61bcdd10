# cpu.yaml with pip's torch, which brings its own CUDA and so installs on a login node too.
channels:
  - conda-forge
dependencies:
  - python=3.11.17
  - altair=6.3.0
  - huggingface_hub=1.32.0
  - jinja2=3.1.6
  - matplotlib-base=3.10.9
  - numpy=2.4.6
  - pip=26.2.1
  - polars=1.44.2
  - pydantic=2.14.1
  - python-calamine=0.6.1
  - scikit-learn=1.9.1
  - scipy=1.17.1
  - shap=0.51.0
  - spacy=3.8.11
  - spacy-model-en_core_web_sm=3.8.0
  - transformers=5.17.0
  - vl-convert-python=1.9.0
  - pip:
      - benepar==0.2.0
      - captum==0.9.0
      - nltk==3.10.4
      - protobuf==7.37.1
      - sentencepiece==0.2.3
      - torch==2.13.0
      - torch-struct==0.5
