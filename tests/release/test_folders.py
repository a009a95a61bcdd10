"""The release's results folders keep what they can prove, and pass for nothing else."""

import json
import subprocess
import sys
from pathlib import Path

import polars as pl
import pytest
import yaml

from release import cases
from release.fixtures import read_interface, unpack

ROOT = Path(__file__).parents[2]
IG = "attributions/reviews/main/integrated_gradients/0-4.parquet"
IG_SCORES = "scores/reviews/main/integrated_gradients.parquet"

pytestmark = pytest.mark.slow


@pytest.fixture
def folder(tmp_path):
    return unpack(tmp_path)


@pytest.fixture
def run(folder, preloaded):
    def run(*arguments, status=0):
        environment = preloaded | {"PYTHONPATH": str(ROOT / "workflow")}
        if arguments[0] == "snakemake":
            arguments += ("--snakefile", ROOT / "Snakefile", "--configfile", "config.yaml", "-c2")
        command = [sys.executable, "-m", *arguments]
        done = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)
        assert done.returncode == status, done.stdout + done.stderr
        return done.stdout + done.stderr

    return run


def contents(folder, pattern):
    return {str(file.relative_to(folder)): file.read_bytes() for file in folder.glob(pattern)}


def configure(folder, change):
    config = yaml.safe_load((folder / "config.yaml").read_text())
    change(config)
    (folder / "config.yaml").write_text(json.dumps(config))


@pytest.mark.exhaustive
def test_every_experiment_keeps_its_scored_attributions_and_its_table(folder, run):
    results = folder / "results"
    tables = {file.name: pl.read_csv(file) for file in results.glob("tables/*")}
    before = contents(results, "attributions/**/[0-9]*.parquet")
    run("snakemake")
    remade = {name for name, _ in before.items() - contents(results, "**/*.parquet").items()}
    # An own method's code was not recorded, and these two designs have no scores to go by.
    assert {name for name in remade if "/single/" not in name and "/repeated/" not in name} == {
        "attributions/reviews/main/noise/0-4.parquet"
    }
    found = cases.table_columns(results)
    for name, columns in read_interface()["table_columns"].items():
        assert set(columns) <= set(found[name]), name
    for name in ("leaderboard.csv", "baselines.csv", "order.csv", "wrong_labels.csv"):
        # The paint control is a further row.
        new = pl.read_csv(results / "tables" / name).filter(pl.col("method") != "paint")[
            "textfocus"
        ]
        assert new.to_list() == pytest.approx(tables[name]["textfocus"].to_list(), abs=1e-4)
    assert "Nothing to be done" in run("snakemake")


def test_the_commands_folder_is_extended_from_another_path(folder, run):
    before = contents(folder, "out/attributions/data/main/*/[0-9]*.parquet")
    run("textfocus", *cases.RUN_ARGUMENTS, "--methods", "deeplift_full,lime", "--mosaics", "6")
    after = contents(folder, "out/attributions/data/main/*/[0-9]*.parquet")
    assert before.items() <= after.items()
    assert {Path(name).name for name in after.keys() - before.keys()} == {
        "4-6.parquet",
        "4-5.parquet",
    }


def other_seed(folder):
    configure(folder, lambda config: config.update(seed=1))


def other_file(folder):
    (folder / "reviews.tsv").write_bytes((folder / "more_reviews.tsv").read_bytes())


def other_model(folder):
    """Its predictions are the same, and so are its mosaics."""
    weights = bytearray((folder / "model/model.safetensors").read_bytes())
    weights[-4] ^= 1
    (folder / "model/model.safetensors").write_bytes(weights)


def left_over_from_an_earlier_run(folder):
    """Scores that other predictions went into, as those of a model that was used before."""
    other = folder / "out/scores/data/main/deeplift_full.parquet"
    (folder / "results" / IG_SCORES).write_bytes(other.read_bytes())


@pytest.mark.parametrize(
    "change", [other_seed, other_file, other_model, left_over_from_an_earlier_run]
)
def test_it_never_passes_for_the_result_of_something_else(folder, run, change):
    before = (folder / "results" / IG).read_bytes()
    change(folder)
    run("snakemake", f"results/{IG}")
    assert (folder / "results" / IG).read_bytes() != before
