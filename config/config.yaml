# yaml-language-server: $schema=schema.json
# The real SST-2 model on a small bundled sample, so that no data is downloaded.
# README.md in this folder lists every key.
format_version: 2
seed: 0
# These jobs are short, and each starts on one core. Side by side, they leave no core idle.
threads: 1

tasks:
  sample:
    model: distilbert/distilbert-base-uncased-finetuned-sst-2-english
    data:
      bundled: true
    mosaics: 20
    explained_texts: 4

methods:
  gradient: {}
  gradient_l2: {}
  gradient_x_activation: {}
  integrated_gradients:
    baseline: unk
  deeplift:
    baseline: mask
  deeplift_full: {}
  gradient_shap:
    baseline: mask
    mosaics: 6
  lime:
    mosaics: 6

experiments: [randomised_model, premise, stability, variance, runtime]

grammar:
  parser: spacy
  budget: quick
