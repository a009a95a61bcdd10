# On top of .ci/small.yaml.
environment: gpu
experiments: []
methods:
  hungry:
    method: tests/slurm/hungry.py:hungry
