# yaml-language-server: $schema=schema.json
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
    explained_texts: 4
  emotion:
    # A stand-in for the paper's Emotion model: a small encoder, trained by the rule fine_tune.
    model: sentence-transformers/all-MiniLM-L6-v2
    fine_tune:
      data:
        dataset: dair-ai/emotion
        file: split/train-00000-of-00001.parquet
      classes: [sadness, joy, love, anger, fear, surprise]
      learning_rate: 0.0003
    data:
      dataset: dair-ai/emotion
      file: split/validation-00000-of-00001.parquet
    mosaics: 60
    explained_texts: 0
  imdb:
    # A stand-in for a model fine-tuned on IMDB.
    model: distilbert/distilbert-base-uncased-finetuned-sst-2-english
    data:
      dataset: stanfordnlp/imdb
      file: plain_text/test-00000-of-00001.parquet
    design:
      size: 2
    mosaics: 0
    explained_texts: 2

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

grammar:
  parser: spacy
  budget: quick
  max_tokens: 128
  background_texts: 3
  kernel_samples: 200
  sentiment_trees:
    # docs/grammarshap.md says where Stanford publishes this file.
    file: resources/trees/dev.txt
    task: sst2
    texts: 12
