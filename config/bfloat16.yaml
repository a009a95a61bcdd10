# yaml-language-server: $schema=schema.json
# Name this after laptop.yaml, on a GPU or on a CPU with 16-bit matrix products (AMD Zen 4, Intel
# Sapphire Rapids or newer). It about halves these methods' time. On another CPU it is far slower.
methods:
  gradient: {precision: bfloat16}
  gradient_l2: {precision: bfloat16}
  gradient_x_activation: {precision: bfloat16}
  deeplift: {precision: bfloat16}
  gradient_shap: {precision: bfloat16}
  lime: {precision: bfloat16}
  grammar_shap: {precision: bfloat16}
  kernel_shap: {precision: bfloat16}
  partition_shap: {precision: bfloat16}

grammar:
  precision: bfloat16
