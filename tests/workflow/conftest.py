import json
import os
import re
import shutil
import subprocess
import sys
from collections import Counter
from pathlib import Path

import polars as pl
import pytest
from filelock import FileLock

from tiny_models import MARKED_UP_SAMPLE

ROOT = Path(__file__).parents[2]
DATA = "my {data}'s $HOME.csv"


class Project:
    """A copy of the workflow, whose code a test may change."""

    environment = None

    def __init__(self, folder):
        self.folder = folder
        self.results = folder / "results"

    def configure(self, change):
        path = self.folder / "test.json"
        config = json.loads(path.read_text())
        change(config)
        path.write_text(json.dumps(config))

    def snakemake(self, *arguments, check=True, configfile="test.json"):
        command = [sys.executable, "-m", "snakemake", *arguments, "--cores", "2"]
        command += ["--configfile", configfile] if configfile else []
        done = subprocess.run(
            command, cwd=self.folder, env=self.environment, capture_output=True, text=True
        )
        assert (done.returncode == 0) == check, done.stdout + done.stderr
        return done.stdout + done.stderr

    def planned(self, *arguments):
        """The Parquet files that a run would write, without their suffix."""
        outputs = re.findall(r"^ +output: (.*)", self.snakemake("--dry-run", *arguments), re.M)
        return set(re.findall(r"results/(\S+)\.parquet", " ".join(outputs)))

    def jobs(self, *arguments, **options):
        text = self.snakemake("--dry-run", *arguments, **options)
        return Counter(re.findall(r"^(?:local)?(?:rule|checkpoint) (\w+):", text, re.M))

    def written(self):
        """When each result was last written, by its path within the results."""
        files = (file for file in self.results.rglob("*.*") if file.is_file())
        times = {str(file.relative_to(self.results)): file.stat().st_mtime_ns for file in files}
        return {name: time for name, time in times.items() if not name.startswith("logs/")}

    def rewritten(self, *arguments, **options):
        """Run, and give the Parquet files that the run wrote, without their suffix."""
        before = self.written()
        self.output = self.snakemake(*arguments, **options)
        names = (name for name, _ in self.written().items() - before.items())
        return {name.removesuffix(".parquet") for name in names if name.endswith(".parquet")}

    def table(self, name):
        return pl.read_csv(self.results / "tables" / f"{name}.csv")

    def scores(self, variant):
        return pl.read_parquet(self.results / f"scores/reviews/main/{variant}.parquet")


def copy_workflow(folder):
    shutil.copy(ROOT / "Snakefile", folder)
    for name in ("config", "envs", "profiles", "workflow"):
        shutil.copytree(ROOT / name, folder / name, dirs_exist_ok=True)
    return Project(folder)


def right_branching(text):
    words = text.split()
    tree = f"(2 {words[-1]})"
    for index, word in enumerate(reversed(words[:-1])):
        tree = f"({index % 5} ({(index + 3) % 5} {word}) {tree})"
    return tree


@pytest.fixture(scope="session", autouse=True)
def with_preloading(preloaded):
    Project.environment = preloaded


@pytest.fixture(scope="session")
def copy_of_workflow():
    return copy_workflow


@pytest.fixture
def bare(tmp_path):
    return copy_workflow(tmp_path)


@pytest.fixture(scope="session")
def finished(tmp_path_factory, tiny_model):
    """A completed ranking, on texts that hold markup. Tests must not change it."""
    own = tmp_path_factory.getbasetemp()
    folder = (own.parent if "PYTEST_XDIST_WORKER" in os.environ else own) / "finished"
    with FileLock(folder.with_suffix(".lock")):  # the workers share it
        if not (folder / "results/report.html").exists():
            folder.mkdir(exist_ok=True)
            finish(copy_workflow(folder), tiny_model)
    return Project(folder)


def finish(project, tiny_model):
    rows = MARKED_UP_SAMPLE
    pl.DataFrame(rows, schema=["text", "label"], orient="row").write_csv(project.folder / DATA)
    trees = "\n".join(right_branching(text) for text, _ in rows)
    (project.folder / "trees.txt").write_text(trees)
    config = {
        "threads": 1,
        "shard_size": 8,
        "block_rows": 60,
        "lexicon_rows": 60,
        "tasks": {
            "reviews": {"model": str(tiny_model), "data": DATA, "mosaics": 6, "explained_texts": 2}
        },
        "methods": {"deeplift": {}, "lime": {"samples": 60, "lasso": 0.001, "mosaics": 3}},
        "grammar": {
            "parser": "trees.txt",
            "budget": 200,
            "background_texts": 2,
            "kernel_samples": 50,
            "partition_calls": 50,
            "sentiment_trees": {"file": "trees.txt", "task": "reviews", "texts": 3},
        },
    }
    (project.folder / "test.json").write_text(json.dumps(config))
    project.snakemake()


@pytest.fixture
def project(finished, tmp_path):
    shutil.copytree(finished.folder, tmp_path / "copy")
    return Project(tmp_path / "copy")
