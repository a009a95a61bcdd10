"""Intervals and tests for scores. Nothing here imports torch."""
