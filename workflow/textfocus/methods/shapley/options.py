"""Moved to `methods.options`."""

from textfocus.methods.options import Budget, Estimator, ExplainerSettings, default_kernel_samples

__all__ = ["Budget", "Estimator", "ExplainerSettings", "default_kernel_samples"]
