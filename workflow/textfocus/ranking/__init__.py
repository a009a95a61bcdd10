"""Ranking methods on mosaics: pools of rows, mosaics, scores and the verdict."""
