# Snakemake's own lock outlives kill -9. The Snakefile takes the system's, which does not.
nolock: true
rerun-incomplete: true
# Local GPU jobs take turns.
resources:
  gpu: 1
