# On top of .ci/small.yaml.
environment: gpu
# Slurm hands out a GPU that does not exist.
device: cpu
experiments: []
methods:
  hungry:
    method: tests/slurm/hungry.py:hungry
  doomed:
    method: tests/slurm/hungry.py:doomed
