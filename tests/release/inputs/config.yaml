# Every experiment, at the smallest size.
format_version: 1
seed: 0
threads: 1
device: cpu
tasks:
  reviews:
    model: model
    data: reviews.tsv
    min_accuracy: 0.7
    mosaics: 4
    explained_texts: 2
  more_reviews: {model: model, data: more_reviews.tsv, mosaics: 0, explained_texts: 0}
methods:
  integrated_gradients: {}
  lime: {samples: 60, lasso: 0.001, mosaics: 2}
  noise: {method: "own.py:noise", options: {scale: 2}}
experiments: [baselines, randomised_model, wrong_labels, stability, order, completeness, sensitivity,
  variance, premise, seeds, second_opinions, shortcuts, runtime, phrase_evaluation, claims]
studies:
  baselines: {mosaics: 2, methods: [integrated_gradients], tokens: [unk, mask]}
  randomised_model: {mosaics: 2, other_methods: 0}
  wrong_labels: {mosaics: 2}
  stability: {texts: 2, sizes: [2], separators: [sep]}
  order: {mosaics: 2}
  completeness: {captum_mosaics: 1}
  sensitivity: {mosaics: 2, lasso: [0.01], noise: [], samples: []}
  variance: {mosaics: 20, mean_lengths: [5, 10, 20]}
  premise: {mosaics: 2}
  seeds: {mosaics: 2, count: 2}
  second_opinions: {texts: 2}
  shortcuts: {task: more_reviews, model: model, share: 1, epochs: 30, learning_rate: 0.01, texts: 2}
grammar:
  parser: trees.txt
  budget: 100
  background_texts: 2
  kernel_samples: 30
  partition_calls: 30
  sentiment_trees: {file: sentiment_trees.txt, task: reviews, texts: 3}
