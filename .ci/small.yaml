# The real model and the real parser, on very little.
threads: 1
tasks:
  sample:
    model: distilbert/distilbert-base-uncased-finetuned-sst-2-english
    data:
      bundled: true
    mosaics: 2
    explained_texts: 1
methods:
  gradient_x_activation: {}
  integrated_gradients:
    max_nodes: 32
  lime:
    samples: 50
experiments: [runtime]
grammar:
  budget: 100
  kernel_samples: 30
  partition_calls: 50
