import json
import os
import random
import shutil

import polars as pl
import pytest
from safetensors.numpy import load_file, save_file

from textfocus.pipeline import fork_server

TABLES_AND_REPORT = {"rank_methods", "render_report", "all"}
DEEPLIFT = "results/scores/reviews/main/deeplift.parquet"
OWN_METHOD = """
import numpy as np
from helper import SIGN

def first_wins(classifier, examples, settings):
    for example in examples:
        values = np.where(example.segments == 0, SIGN, 0.1)
        yield np.stack([values, -values])
"""


def edit(project, source, old, new):
    path = project.folder / "workflow/textfocus" / source
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))


def test_a_second_run_does_nothing_even_on_other_hardware(project):
    assert "Nothing to be done" in project.snakemake()
    project.configure(lambda config: config.update(device="cpu", threads=2, batch_tokens=99))
    assert set(project.jobs()) == {"render_report", "all"}


def test_a_new_baseline_reruns_only_that_method(project):
    project.configure(lambda config: config["methods"]["deeplift"].update(baseline="pad"))
    method = {"attribute_mosaics": 1, "score_mosaics": 1}
    assert project.jobs() == method | dict.fromkeys(TABLES_AND_REPORT, 1)
    before = project.scores("deeplift")["textfocus"]
    assert project.rewritten() == {
        "attributions/reviews/main/deeplift/0-6",
        "scores/reviews/main/deeplift",
    }
    assert project.table("leaderboard").filter(method="deeplift")["baseline"].item() == "pad"
    assert not project.scores("deeplift")["textfocus"].equals(before)


def test_one_more_method_computes_only_that_method(project):
    registry = project.folder / "workflow/textfocus/methods/registry.py"
    registry.write_text(registry.read_text() + 'METHODS["new"] = METHODS["gradient"]\n')
    project.configure(lambda config: config["methods"].update(new={}))
    assert project.planned() == {"attributions/reviews/main/new/0-6", "scores/reviews/main/new"}


def test_an_edit_or_a_new_setting_with_its_default_reruns_no_attributions(project):
    for source in (project.folder / "workflow/textfocus").rglob("*.py"):
        source.write_text(source.read_text() + "# A comment.\n")
    assert project.jobs() == {}
    edit(project, "methods/options.py", "    lasso: float", "    later: int = 3\n    lasso: float")
    assert project.planned() == set()
    edit(project, "methods/options.py", "later: int = 3\n    lasso", "lasso")
    edit(project, "methods/options.py", "0.5, gt=0, lt=1", "0.4, gt=0, lt=1")
    assert "attributions/reviews/main/lime/0-3" in project.planned()


@pytest.mark.parametrize(
    ("source", "old", "new", "expected"),
    [
        (
            "methods/registry.py",
            "\ndef is_own(",
            '\nMETHODS["lime"] = METHODS["lime"]._replace(version=99)\ndef is_own(',
            {"attribute_mosaics": 1, "score_mosaics": 1},
        ),
        ("pipeline/versions.py", '"score_mosaics": ', '"score_mosaics": 9', {"score_mosaics": 5}),
    ],
)
def test_a_new_version_reruns_its_stage_and_what_follows(project, source, old, new, expected):
    edit(project, source, old, new)
    assert project.jobs() == expected | dict.fromkeys(TABLES_AND_REPORT, 1)


def test_a_copy_is_judged_by_its_visible_files_alone(project):
    shutil.rmtree(project.folder / ".snakemake")
    project.results.rename(moved := project.folder / "else where")
    times = random.Random(0)
    for file in moved.rglob("*"):
        os.utime(file, (when := times.randrange(10**9), when))
    project.results = moved
    project.configure(lambda config: config.update(results=moved.name))
    before = project.written()
    assert set(project.jobs()) == TABLES_AND_REPORT - {"rank_methods"}  # run.json names the folder
    project.configure(lambda config: config.update(seed=1))
    assert project.jobs()["attribute_mosaics"] == 2
    assert project.written() == before


def test_results_from_the_future_are_still_made_anew(project):
    project.configure(lambda config: config["methods"]["deeplift"].update(baseline="pad"))
    for file in project.results.glob("*/reviews/main/deeplift*/**/*.parquet"):
        os.utime(file, (4e9, 4e9))
    assert project.jobs()["attribute_mosaics"] == 1


def test_a_forced_job_runs_though_its_record_fits(project):
    assert project.rewritten("ranking", "--forcerun", "build_mosaics") == {
        "mosaics/reviews/main/0-8"
    }


def test_snakemakes_own_triggers_hide_no_outdated_job(project):
    """They rerun a job here and there, which must not end the search for outdated ones."""
    project.configure(lambda config: config["methods"]["deeplift"].update(baseline="pad"))
    assert project.jobs("--workflow-profile", "none")["attribute_mosaics"] >= 1
    assert "attributions/reviews/main/deeplift/0-6" in project.planned("--workflow-profile", "none")


def test_lost_files_are_rebuilt_and_the_attributions_are_kept(project, finished):
    (project.results / "tasks/reviews/rows.parquet").unlink()
    (project.results / "mosaics/reviews/main/0-8.parquet").unlink()
    (project.results / "pools/reviews/main/0.json").write_text("{")
    (project.results / "records/tables/leaderboard.csv.json").write_text("[]")
    assert project.rewritten() == {
        "tasks/reviews/rows",
        "pools/reviews/main/0",
        "mosaics/reviews/main/0-8",
    }
    assert project.table("leaderboard").equals(finished.table("leaderboard"))
    assert project.jobs() == {}


def test_a_moved_model_is_the_same_model_also_with_results_inside(project, tiny_model):
    model = shutil.copytree(tiny_model, project.folder / "model")
    project.results = project.results.rename(model / "results")
    project.configure(lambda config: config["tasks"]["reviews"].update(model="model"))
    project.configure(lambda config: config.update(results="model/results"))
    assert project.rewritten("ranking") == set()
    assert project.table("leaderboard")["model"][0] == "model"
    assert project.jobs("ranking") == {}
    (model / "config.json").write_text((model / "config.json").read_text() + "\n")
    assert project.jobs()["attribute_mosaics"] == 2


def test_a_refused_run_changes_nothing(project):
    before, swapped = project.written(), {"negative": "positive", "positive": "negative"}
    project.configure(lambda config: config["tasks"]["reviews"].update(labels=swapped))
    assert "error: the model's accuracy is" in project.snakemake(check=False)
    assert project.written() == before
    project.configure(lambda config: config["tasks"]["reviews"].pop("labels"))
    assert project.jobs() == {}


def test_an_own_method_follows_the_modules_that_it_imports(project):
    (project.folder / "own.py").write_text(OWN_METHOD)
    project.configure(lambda config: config.update(methods={"own": {"method": "own:first_wins"}}))
    scores = []
    for sign in (1, -1):
        (project.folder / "helper.py").write_text(f"SIGN = {sign}")
        project.snakemake(DEEPLIFT.replace("deeplift", "own"))
        scores.append(project.scores("own")["textfocus"].to_list())
    assert scores[0] != scores[1]


def test_a_failed_method_leaves_the_others_ranked_and_is_tried_again(project, finished):
    (project.folder / "own.py").write_text(OWN_METHOD)
    (project.folder / "helper.py").write_text("import os; os._exit(137)")
    project.configure(lambda config: config["methods"].update(own={"method": "own:first_wins"}))
    assert project.rewritten(check=False) == set()
    cause = "its job was stopped, perhaps for lack of memory or time."
    assert f"error: reviews/main/own failed, and is left out: {cause}" in project.output
    assert project.table("leaderboard").equals(finished.table("leaderboard"))
    assert "own failed on reviews" in (project.results / "report.html").read_text()
    failures = json.loads((project.results / "run.json").read_text())["failures"]
    assert list(failures) == ["reviews/main/own"]
    assert project.jobs()["attribute_mosaics"] == 1


def test_changed_data_reruns_everything_but_the_download_of_the_model(project):
    [data] = project.folder.glob("*.csv")
    data.write_text(data.read_text() + "One more good film.,positive\n")
    jobs = project.jobs()
    assert (jobs["fetch_data"], jobs["attribute_mosaics"], jobs["fetch_model"]) == (1, 2, 0)


def test_more_mosaics_compute_only_what_is_new(project):
    first_scores = project.scores("deeplift")
    project.configure(lambda config: config["tasks"]["reviews"].update(mosaics=16))
    assert project.rewritten("ranking") == {
        "predictions/reviews/1",
        "pools/reviews/main/1",
        "mosaics/reviews/main/8-16",
        "attributions/reviews/main/deeplift/6-8",
        "attributions/reviews/main/deeplift/8-16",
        "attributions/reviews/main/lexicon/control-16",
        "attributions/reviews/main/paint/control-16",
        "removals/reviews/6-8",
        "removals/reviews/8-16",
        "attributions/reviews/main/random/control-16",
        *(f"scores/reviews/main/{name}" for name in ("deeplift", "lexicon", "paint", "random")),
    }
    assert project.scores("deeplift").filter(pl.col("mosaic") < 6).equals(first_scores)
    assert project.scores("deeplift")["mosaic"].n_unique() == 16
    assert project.jobs("ranking") == {}


def test_a_new_commit_of_a_hub_model_is_noticed(project, tiny_model):
    """The hub is a cache of this test's own. Its jobs read that variable only as they start."""
    repository, target = project.folder / "hub/models--org--tiny", "results/predictions/reviews/0"
    hub = {"HF_HUB_CACHE": str(repository.parent), "HF_HUB_OFFLINE": "1"}
    project.environment = project.environment | hub
    project.environment.pop(fork_server.FOLDER, None)

    def push(commit, shift):
        snapshot = shutil.copytree(tiny_model, repository / "snapshots" / commit)
        if shift:
            weights = load_file(snapshot / "model.safetensors")
            weights["classifier.bias"][0] += shift
            save_file(weights, snapshot / "model.safetensors", {"format": "pt"})
        (repository / "refs").mkdir(exist_ok=True)
        (repository / "refs/main").write_text(commit)

    project.configure(lambda config: config["tasks"]["reviews"].update(model="org/tiny"))
    push("a" * 40, 0)
    assert project.rewritten(f"{target}.parquet") == {"predictions/reviews/0"}
    assert project.rewritten(f"{target}.parquet") == set()
    assert "Rule: predict_block" not in project.output
    push("b" * 40, 1)
    assert project.rewritten(f"{target}.parquet") == {"predictions/reviews/0"}
