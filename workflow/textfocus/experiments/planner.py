"""Moved. To be deleted once experiments/base.py has followed."""

from textfocus.ranking.arm_catalogue import ArmCatalogue as Planner

__all__ = ["Planner"]
