"""The experiments beyond the ranking. Each has one folder, which `base.Experiment` describes."""
