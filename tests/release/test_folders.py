"""The release's results folders keep what they can prove, and pass for nothing else."""

import json
import subprocess
import sys
from pathlib import Path

import polars as pl
import pytest
import yaml

from release import cases
from release.fixtures import RECORDED_AUDIT, RECORDED_RUN, read_interface, unpack
from textfocus.pipeline.jobs import read_record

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


def attributions_of(folder):
    """Each stored shard of a ranked method, by the method and the shard's name."""
    files = folder.glob("attributions/data/main/*/[0-9]*.parquet")
    return {f"{file.parent.name}/{file.stem}": file.read_bytes() for file in files}


def test_the_commands_folder_is_extended_from_another_path(folder, run):
    """Full DeepLIFT's values from an all-zero baseline were wrong, so none is taken over."""
    before = attributions_of(folder / "out")
    run("textfocus", *cases.RUN_ARGUMENTS, "--methods", "deeplift_full,lime", "--mosaics", "6")
    made = {name for name, _ in attributions_of(folder / "out").items() - before.items()}
    assert made & before.keys() == {"deeplift_full/0-4", "deeplift_full.randomise_model-true/0-4"}
    assert {"deeplift_full/4-6", "lime/4-6"} <= made


def test_a_folder_with_records_keeps_its_attributions_and_gains_probes(folder, run):
    results = folder / "recorded"
    before, board = attributions_of(results), pl.read_csv(results / "tables/leaderboard.csv")
    run("textfocus", *RECORDED_RUN)
    made = {name for name, _ in attributions_of(results).items() - before.items()}
    assert {name.partition(".")[0].partition("/")[0] for name in made} == {"deeplift_full"}
    kept = pl.col("variant") != "deeplift_full"
    for column in ("textfocus", "word_test"):
        found = pl.read_csv(results / "tables/leaderboard.csv").filter(kept)[column]
        assert found.to_list() == pytest.approx(board.filter(kept)[column].to_list(), abs=1e-4)
    shard = results / "attributions/data/main/gradient_x_activation/0-4.parquet"
    assert list(read_record(results, shard).behaviour) == ["tasks/data/model.json"]
    assert (results / "report.html").exists()


def test_an_audit_with_records_is_brought_up_to_date(folder, run):
    results = folder / "recorded"
    ranking, before = attributions_of(results), pl.read_csv(results / "tables/predictions.csv")
    run("textfocus", *RECORDED_AUDIT)
    after = pl.read_csv(results / "tables/predictions.csv")
    same = ["line", "text", "label", "predicted"]
    assert after.select(same).equals(before.select(same))
    assert after["output"].to_list() == pytest.approx(before["output"].to_list(), abs=1e-3)
    assert (results / "audit.html").exists()
    assert attributions_of(results) == ranking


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
