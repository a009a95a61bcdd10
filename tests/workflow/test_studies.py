"""The paper's config at a tiny size: its real data, with small stand-ins for its models."""

import json
import shutil

import polars as pl
import pytest
import yaml

STUDIES = [
    *("baselines", "randomised_model", "wrong_labels", "stability", "order", "completeness"),
    *("sensitivity", "readings", "variance", "claims"),
]
ENCODER = "sentence-transformers/all-MiniLM-L6-v2"
EMOTIONS = ["sadness", "joy", "love", "anger", "fear", "surprise"]


def shrink(config, sentiment_model):
    tasks = config["tasks"]
    tasks["imdb_textattack"] = tasks["squad"] = False
    for name in ("sst2", "sst2_train", "emotion", "imdb"):
        tasks[name] |= {"model": str(sentiment_model), "min_accuracy": 0}
        tasks[name]["mosaics"] = min(4, tasks[name]["mosaics"])
    training = tasks["emotion"]["data"] | {"file": "split/train-00000-of-00001.parquet"}
    tasks["emotion"] |= {
        "model": ENCODER,
        "fine_tune": {
            "data": training,
            "classes": EMOTIONS,
            "max_rows": 640,
            "learning_rate": 5e-4,
            "batch_size": 16,
        },
    }
    config |= {"environment": "cpu", "threads": 1, "shard_size": 10, "block_rows": 4500}
    config |= {"experiments": STUDIES, "methods": {"integrated_gradients": {}}}
    four = {"mosaics": {"sst2": 4}}
    config["studies"] = {
        "baselines": four | {"methods": ["integrated_gradients"], "tokens": ["unk", "pad"]},
        "randomised_model": four,
        "wrong_labels": {"mosaics": {"emotion": 4}},
        "stability": {"texts": {"sst2": 3}, "sizes": [2, 3]},
        "order": four,
        "completeness": {"captum_mosaics": {"sst2": 2}, "strict_mosaics": {"sst2": 2}},
        "sensitivity": config["studies"]["sensitivity"]
        | {"lasso": [], "noise": [], "samples": [], "split_mosaics": 4},
        "readings": four,
        "variance": {"mosaics": 200},
    }
    return config


@pytest.fixture(scope="module")
def studied(copy_of_workflow, tmp_path_factory, tiny_model, real_data):
    project = copy_of_workflow(tmp_path_factory.mktemp("studied"))
    config = yaml.safe_load((project.folder / "config/paper.yaml").read_text())
    config = shrink(config, tiny_model) | {"mirror": str(real_data / "hub")}
    (project.folder / "test.json").write_text(json.dumps(config))
    project.snakemake()
    return project


def test_every_task_is_ranked_under_its_models_name(studied):
    board = studied.table("leaderboard").filter(control=False)
    assert board["task"].to_list() == ["sst2", "emotion", "imdb"]
    assert board["model"][1] == f"{ENCODER}, fine-tuned in this run"
    emotion = json.loads((studied.results / "run.json").read_text())["tasks"]["emotion"]
    assert (emotion["classes"], emotion["model"]["training"]["rows"]) == (EMOTIONS, 640)
    assert studied.rewritten() == set()


def test_a_fine_tuned_model_is_kept_in_a_folder_without_records(studied, tmp_path):
    project = type(studied)(shutil.copytree(studied.folder, tmp_path / "copy"))
    shutil.rmtree(project.results / "records")
    trained = "tasks/emotion/fine_tuned/model.safetensors"
    before = project.written()[trained]
    assert "tasks/emotion/training_rows" in project.rewritten("fine_tune")
    assert project.written()[trained] == before
    project.configure(lambda config: config["tasks"]["emotion"]["fine_tune"].update(epochs=2))
    assert project.jobs("fine_tune")["fine_tune_model"] == 1


@pytest.mark.parametrize("study", ["baselines", "randomised_model", "order"])
def test_a_study_changes_the_rankings_own_run(studied, study):
    reference, changed = studied.table(study)["textfocus"]
    assert (
        reference == studied.table("leaderboard").filter(control=False)["textfocus"][0] != changed
    )


def test_each_reading_is_set_beside_the_rankings_score(studied):
    ranked, *others = studied.table("readings").rows(named=True)
    assert ranked["textfocus"] == studied.table("leaderboard").filter(control=False)["textfocus"][0]
    assert len({row["setting"] for row in others}) == 6
    for row in others:
        assert row["difference"] == pytest.approx(row["textfocus"] - ranked["textfocus"], abs=1e-6)


def test_the_wrong_pool_holds_only_mistakes(studied):
    [shard] = (studied.results / "mosaics/emotion/wrong").iterdir()
    rows = pl.read_parquet(studied.results / "predictions/emotion/*.parquet")
    used = rows.filter(
        pl.col("row").is_in({row for ids in pl.read_parquet(shard)["rows"] for row in ids})
    )
    assert used.height > 20
    assert (used["predicted"] != used["label_index"]).all()


def test_matching_brings_training_rows_to_the_held_out_length(studied):
    held_out, training, matched = studied.table("sensitivity")["tokens_per_mosaic"]
    assert training < 0.8 * held_out
    assert matched == pytest.approx(held_out, rel=0.1)


def test_stability_has_each_size_and_separator(studied):
    table = studied.table("stability")
    assert table.select("size", "separator", "texts").rows() == [
        (size, separator, 3) for size in (2, 3) for separator in ("sep", "pad")
    ]
    assert (table["sas"] > table["chance"]).all()


def test_stand_ins_reproduce_nothing_but_the_simulation(studied):
    claims = studied.table("claims")
    judged = claims.filter(pl.col("verdict") != "not comparable")
    assert judged["source"].unique().to_list() == ["TextFocus, Figure 8"]
    assert judged["verdict"].to_list() == ["reproduced", "differs"]
    measured = claims.filter(claim="Integrated Gradients on IMDB")["measured"].item()
    assert measured == studied.table("leaderboard").filter(control=False)["textfocus"][2]


def test_the_report_has_a_section_for_each(studied, open_page):
    page = open_page(studied.results / "report.html")
    for name in STUDIES:
        assert page.locator(f"h2#{name.replace('_', '-')}").count() == 1
    assert page.evaluate("[...document.images].map(i => i.naturalWidth > 200)") == [True] * 11
    page.set_viewport_size({"width": 400, "height": 800})
    assert page.evaluate("document.documentElement.scrollWidth") <= 400
