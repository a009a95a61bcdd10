"""Labelled texts: reading files, downloading them and matching their labels to a model."""

from pathlib import Path

BUNDLED_SAMPLE = Path(__file__).with_name("reviews.tsv")
