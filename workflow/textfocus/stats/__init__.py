"""Scores and their statistics. Nothing here imports torch."""
