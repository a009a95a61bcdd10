"""The Snakemake workflow's side of the library: its config, its plan and its steps."""
