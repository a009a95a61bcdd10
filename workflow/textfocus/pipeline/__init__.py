"""The workflow's config, plan, records and steps.

All but `steps` is imported by the Snakefile, and so runs on pydantic and the standard library.
"""

from pathlib import Path

LIBRARY = Path(__file__).parents[1]
