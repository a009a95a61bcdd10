"""What the Snakefile needs to plan its jobs. It runs on pydantic and the standard library."""
