"""This has moved to `judgement`."""

from textfocus.ranking.verdict.judgement import judge

__all__ = ["judge"]
