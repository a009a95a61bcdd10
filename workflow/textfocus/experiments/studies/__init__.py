"""The TextFocus paper's experiments, from scores to tables. Nothing here imports torch."""
