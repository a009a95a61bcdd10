# The papers' real data, at sizes for two cores.
format_version: 1
seed: 0

tasks:
  sst2:
    model: distilbert/distilbert-base-uncased-finetuned-sst-2-english
    data:
      dataset: stanfordnlp/sst2
      file: data/validation-00000-of-00001.parquet
    mosaics: 100

methods:
  gradient: {}
  gradient_l2: {}
  gradient_x_activation: {}
  integrated_gradients:
    baseline: unk
  deeplift:
    baseline: mask
  gradient_shap:
    baseline: mask
    mosaics: 40
  lime:
    mosaics: 40
