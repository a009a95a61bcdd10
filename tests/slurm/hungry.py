"""Methods that die as if killed for memory: one always, and one unless its job has 12 GB."""

import os
import subprocess

import numpy as np


def hungry(classifier, examples, settings):
    assert not os.environ["TEXTFOCUS_GPU_LOCKS"], "on a cluster, the scheduler hands out the GPUs"
    assert os.environ["TEXTFOCUS_GPU_REQUIRED"]
    query = ["squeue", "--noheader", "--jobs", os.environ["SLURM_JOB_ID"], "--format", "%m"]
    if subprocess.check_output(query, text=True).strip() != "12000M":
        os._exit(137)
    return [np.ones((len(example.targets), len(example.token_ids))) for example in examples]


def doomed(classifier, examples, settings):
    os._exit(137)
