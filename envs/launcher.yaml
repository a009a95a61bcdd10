# Snakemake itself. `--use-conda` needs the real conda; micromamba cannot stand in for it.
channels:
  - conda-forge
dependencies:
  - python=3.12.15
  - conda=26.7.3
  - packaging<26
  - pip=26.2.1
  - pydantic=2.14.1
  - pip:
      - snakemake==9.27.0
      - snakemake-executor-plugin-slurm==2.8.0
      - pygments==2.21.0  # for snakemake --report
