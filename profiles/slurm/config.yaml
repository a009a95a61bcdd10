# snakemake --profile profiles/slurm --use-conda
executor: slurm
jobs: 100
# Each new attempt asks for twice the memory and time.
retries: 2
latency-wait: 60
# squeue needs no accounting database.
slurm-status-command: squeue
default-resources:
  mem_mb: 4000
  runtime: 30
