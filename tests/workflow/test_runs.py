import hashlib
import json
import re

import polars as pl
import pytest


def test_the_leaderboard_and_the_record(finished):
    board = finished.table("leaderboard")
    assert board.columns[:8] == [
        *("task", "method", "baseline", "mosaics"),
        *("textfocus", "ci_low", "ci_high", "seconds_per_mosaic"),
    ]
    counts = {"deeplift": 6, "lime": 3, "random": 6, "lexicon": 6, "paint": 6}
    assert dict(board.select("method", "mosaics").rows()) == counts
    assert board["textfocus"].is_sorted(descending=True)
    expected = finished.scores("deeplift")["textfocus"].mean()
    assert board.filter(method="deeplift")["textfocus"].item() == pytest.approx(expected, abs=1e-5)

    run = json.loads((finished.results / "run.json").read_text())
    [data] = finished.folder.glob("*.csv")
    assert (
        run["tasks"]["reviews"]["data"]["sha256"][data.name]
        == hashlib.sha256(data.read_bytes()).hexdigest()
    )
    assert run["tasks"]["reviews"]["tally"]["read"] == 60
    assert run["runtimes"][0]["packages"]["polars"] == pl.__version__
    assert (run["seed"], run["config"]["methods"]["deeplift"]["baseline"]) == (0, "mask")


def test_the_report_works_offline_and_texts_stay_text(finished, open_page):
    page = open_page(finished.results / "report.html")
    best = finished.table("leaderboard").row(0, named=True)
    assert f"{best['textfocus']:.2f}" in page.locator(".board tbody tr").first.inner_text()
    assert page.locator(".lead").bounding_box()["y"] < 200
    assert page.inner_text(".lead").startswith("There are too few mosaics to name a method.")
    assert (
        page.evaluate("[...document.images].map(image => image.naturalWidth > 300)") == [True] * 2
    )
    assert page.locator(".highlighter .line").first.inner_text().endswith("<img src=x>")
    assert "snakemake runtime all" in page.text_content("main")
    page.set_viewport_size({"width": 400, "height": 800})
    assert page.evaluate("document.documentElement.scrollWidth") <= 400
    assert (finished.results / "charts/cost.png").read_bytes().startswith(b"\x89PNG")


def test_snakemakes_own_report_has_the_captions(finished, tmp_path):
    finished.snakemake("--report", str(tmp_path / "snakemake.html"))
    assert "further left is cheaper" in (tmp_path / "snakemake.html").read_text()


def test_the_report_takes_in_experiments_once_they_have_run(project, open_page):
    project.snakemake("runtime", "phrase_evaluation")
    assert set(project.jobs()) == {"render_report", "all"}
    project.snakemake()
    runtime = project.table("runtime")
    assert runtime["explainer"].to_list() == [
        "grammar_shap",
        "additive_kernel_shap",
        "partition_shap",
    ]
    assert runtime["texts"].to_list() == [2, 2, 2]
    assert 100 < runtime["model_calls_per_text"][0] <= 200
    assert project.table("background_claims")["texts"].to_list() == [3, 3, 3]
    assert project.table("phrase_evaluation").filter(measure="deletion_by_masking").height == 5

    page = open_page(project.results / "report.html")
    viewer = page.locator(".explanation").first
    assert viewer.locator(".panel > p > strong").all_inner_texts() == [
        *("GrammarSHAP", "Additive KernelSHAP", "PartitionSHAP")
    ]
    assert len(set(viewer.locator(".line").all_inner_texts())) == 1
    assert "snakemake runtime all" not in page.text_content("main")

    project.configure(lambda config: config["grammar"].update(partition_calls=60))
    planned = project.planned("runtime", "phrase_evaluation")
    assert {name for name in planned if name.startswith("explanations")} == {
        f"explanations/reviews/{corpus}/partition_shap" for corpus in ("rows", "trees")
    }
    # Nobody asks for them now, so they do not run, and their old tables make way.
    assert project.rewritten() == set()
    assert 'id="runtime"' not in (project.results / "report.html").read_text()
    assert not (project.results / "tables/runtime.csv").exists()
    assert (project.results / "outdated/runtime.csv").exists()


def test_the_papers_job_graph(bare):
    jobs = bare.jobs(configfile="config/paper.yaml")
    shards = {
        "ranking": 8 * (7 + 5 + 29),
        "ranking of answers": 8 * 2 + 1,
        "seeds": 2 * 2,
        "second_opinions": 3 * 8,
        "baselines": 3 * 3 * 4 * 4,
        "randomised_model": 2 * 8 + 7,
        "wrong_labels": 2 * 7,
        "stability": 1000 * 15 // 250,
        "order": 4,
        "completeness": 3 + 1000 // 250,
        "sensitivity": 5 + 2 * 4,
        "readings": 4 * 4,
    }
    assert jobs["attribute_mosaics"] == sum(shards.values())
    assert (jobs["fetch_data"], jobs["fetch_parser"], jobs["explain_texts"]) == (6, 1, 6)


def test_every_job_of_the_paper_declares_its_memory_and_time(bare):
    text = bare.snakemake("--dry-run", configfile="config/paper.yaml")
    jobs = re.findall(r"^(?:local)?(?:rule|checkpoint) (\w+):\n((?:    .*\n)+)", text, re.M)
    assert {name for name, job in jobs if not re.search("runtime=.* mem_mb=", job)} == {"all"}


def test_a_mistake_in_the_config_stops_the_run_before_any_job(bare):
    output = bare.snakemake(
        "--config", "methods={deeplift: {baseline: msk}}", check=False, configfile=None
    )
    assert output.splitlines()[-1].startswith(
        "Error in the config: methods: deeplift: unknown baseline 'msk'. Did you mean 'mask'?"
    )
    assert not bare.results.exists()


def test_data_comes_from_the_mirror_or_not_at_all(bare, real_data):
    target, laptop = "results/tasks/sst2/rows.parquet", "config/laptop.yaml"
    output = bare.snakemake(target, "--config", "mirror=empty", check=False, configfile=laptop)
    assert "error: the mirror has no empty/stanfordnlp/sst2/" in output
    bare.snakemake(target, "--config", f"mirror={real_data / 'hub'}", configfile=laptop)
    assert pl.read_parquet(bare.folder / target).height == 872
