# Snakemake's own lock outlives kill -9. The Snakefile takes the system's, which does not.
nolock: true
# The results' records decide what reruns, and not Snakemake's notes in .snakemake/.
rerun-triggers: mtime
ignore-incomplete: true
# The default scheduler starts a solver for each choice, which takes as long as a light job.
scheduler: greedy
# Local GPU jobs take turns.
resources:
  gpu: 1
