"""Labelled texts: reading files, downloading them and matching their labels to a model."""
