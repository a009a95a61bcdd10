"""A ranking with enough mosaics for a verdict, and the checks behind it."""

import json
import shutil

import polars as pl
import pytest

from tiny_models import random_model

BEYOND_THE_PAPERS = ("premise", "second_opinions", "shortcuts", "seeds")


def with_words_to_plant(folder):
    """The two words stand out, or so small a model would learn its rows by heart."""
    model, tokenizer = random_model("distilbert", initializer_range=0.05)
    tokenizer.add_tokens(["zinc", "quartz"])
    embeddings = model.resize_token_embeddings(len(tokenizer), mean_resizing=False)
    embeddings.weight.data[-2:] *= 10
    tokenizer.save_pretrained(folder)
    model.save_pretrained(folder)
    return str(folder)


@pytest.fixture(scope="module")
def judged(finished, tmp_path_factory):
    folder = tmp_path_factory.mktemp("judged") / "copy"
    project = type(finished)(shutil.copytree(finished.folder, folder))

    def change(config):
        config["shard_size"], config["tasks"]["reviews"]["mosaics"] = 30, 30
        config["methods"] = {
            "deeplift_full": {"baseline": "mask"},
            "lime": config["methods"]["lime"],
        }
        config["experiments"] = ["randomised_model", *BEYOND_THE_PAPERS]
        config["studies"] = {
            "method": "deeplift_full",
            "randomised_model": {"other_methods": 0},
            "seeds": {"count": 2},
            "second_opinions": {"texts": 10},
            "shortcuts": {
                "model": with_words_to_plant(folder / "base"),
                "share": 1,
                "epochs": 20,
                "learning_rate": 0.003,
            },
        }

    project.configure(change)
    project.snakemake()
    return project


def verdict_of(project):
    return json.loads((project.results / "verdict.json").read_text())["tasks"]["reviews"]


def test_the_verdict_names_a_method_and_its_code_runs(judged):
    verdict = verdict_of(judged)
    assert (verdict["best"]["method"], verdict["best"]["baseline"]) == ("deeplift_full", "mask")
    assert "not run" not in {check["result"] for check in verdict["checks"]}
    *setup, call = verdict["code"].splitlines()
    assert "baseline='mask'" in call
    exec("\n".join(setup), names := {})
    explanation = eval(call, names)
    change = explanation.output - explanation.baseline_output
    assert sum(word.value for word in explanation.levels[0]) == pytest.approx(change, abs=1e-4)
    board = {row["variant"]: row for row in judged.table("leaderboard").to_dicts()}
    assert (board["paint"]["textfocus"], board["paint"]["word_test"]) == (1, 0)
    assert board["deeplift_full"]["word_test_low"] > board["lexicon"]["word_test_high"]
    assert "Nothing to be done" in judged.snakemake()


def test_the_first_screen_is_the_verdict_and_the_lowest_mosaics_follow(judged, open_page):
    page, verdict = open_page(judged.results / "report.html"), verdict_of(judged)
    assert page.locator(".lead strong, .lead span").all_inner_texts() == verdict["sentences"]
    assert page.locator("[data-step=explain]").bounding_box()["y"] < 500
    assert page.text_content(".call") == verdict["code"]
    means = judged.scores("deeplift_full").group_by("mosaic").agg(pl.mean("textfocus"))
    lowest = means.sort("textfocus")["mosaic"][0]
    assert f"Mosaic {lowest}: TextFocus" in page.text_content("#lowest-reviews")
    for name in BEYOND_THE_PAPERS:
        assert page.locator(f"h2#{name.replace('_', '-')}").count() == 1
    page.set_viewport_size({"width": 400, "height": 800})
    assert page.evaluate("document.documentElement.scrollWidth") <= 400


def test_the_premise_holds_for_a_trained_model(judged):
    [row] = judged.table("premise").to_dicts()
    assert row["texts"] == 40
    assert row["holds"] > 0.7


def test_another_seed_moves_a_random_method(judged):
    [row] = judged.table("seeds").to_dicts()
    assert (row["variant"], row["seeds"], row["mosaics"]) == ("lime", 2, 3)
    assert 0 < row["std_of_one_mosaic"] < 0.3


def test_a_good_method_gains_on_a_random_order_in_every_test(judged):
    opinions = judged.table("second_opinions")
    assert (opinions.filter(variant="deeplift_full")["gain"] > 0).to_list() == [True] * 4
    assert opinions.filter(variant="random")["gain"].to_list() == [0] * 4
    assert judged.table("agreement")["methods"].to_list() == [2] * 4


def test_a_learned_shortcut_is_found(judged):
    [row] = judged.table("shortcuts").filter(shortcut="token", variant="deeplift_full").to_dicts()
    assert row["learned"]
    assert row["precision"] > 0.8 > 2 * row["chance"]
