import polars as pl
import pytest


def test_a_second_run_does_nothing_even_on_other_hardware(project):
    assert "Nothing to be done" in project.snakemake()
    project.configure(lambda config: config.update(device="cpu", threads=2, batch_tokens=99))
    assert set(project.jobs()) == {"record_run", "judge_methods", "render_report", "all"}


def test_a_new_baseline_reruns_only_that_method(project):
    project.configure(lambda config: config["methods"]["deeplift"].update(baseline="pad"))
    assert project.planned() == {
        "attributions/reviews/main/deeplift/0-6",
        "scores/reviews/main/deeplift",
    }
    before = project.scores("deeplift")["textfocus"]
    project.snakemake()
    assert project.table("leaderboard").filter(method="deeplift")["baseline"].item() == "pad"
    assert not project.scores("deeplift")["textfocus"].equals(before)


def test_one_more_method_computes_only_that_method(project):
    registry = project.folder / "workflow/textfocus/methods/registry.py"
    registry.write_text(registry.read_text() + 'METHODS["new"] = Entry("New", "gradients")\n')
    project.configure(lambda config: config["methods"].update(new={}))
    assert project.planned() == {"attributions/reviews/main/new/0-6", "scores/reviews/main/new"}


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("methods/lime.py", {"attribute_mosaics": 1, "score_mosaics": 1}),
        ("metrics/focus.py", {"score_mosaics": 4}),
        (
            "mosaics.py",
            {"build_mosaics": 1, "attribute_mosaics": 2, "run_control": 2, "score_mosaics": 4},
        ),
        ("report/templates/page.css", {}),
    ],
)
def test_changed_code_reruns_its_stage_and_what_follows(project, source, expected):
    with (project.folder / "workflow/textfocus" / source).open("a") as file:
        file.write("\n")
    last = {"render_report": 1, "all": 1} | (
        {"rank_methods": 1, "record_run": 1, "judge_methods": 1} if expected else {}
    )
    assert project.jobs() == expected | last


def test_changed_data_reruns_everything_but_the_download_of_the_model(project):
    [data] = project.folder.glob("*.csv")
    data.write_text(data.read_text() + "One more good film.,positive\n")
    jobs = project.jobs()
    assert (jobs["fetch_data"], jobs["attribute_mosaics"], jobs["fetch_model"]) == (1, 2, 0)


def test_more_mosaics_compute_only_what_is_new(project):
    def written():
        files = project.results.rglob("*.parquet")
        return {str(f.relative_to(project.results)): f.stat().st_mtime_ns for f in files}

    before, first_scores = written(), project.scores("deeplift")
    assert "predictions/reviews/1.parquet" not in before
    project.configure(lambda config: config["tasks"]["reviews"].update(mosaics=16))
    project.snakemake()
    assert {name.removesuffix(".parquet") for name, _ in written().items() - before.items()} == {
        "predictions/reviews/1",
        "pools/reviews/main/1",
        "mosaics/reviews/main/8-16",
        "attributions/reviews/main/deeplift/6-8",
        "attributions/reviews/main/deeplift/8-16",
        "attributions/reviews/main/lexicon/control-16",
        "attributions/reviews/main/random/control-16",
        *(f"scores/reviews/main/{name}" for name in ("deeplift", "lexicon", "random")),
    }
    assert project.scores("deeplift").filter(pl.col("mosaic") < 6).equals(first_scores)
    assert project.scores("deeplift")["mosaic"].n_unique() == 16
    assert "Nothing to be done" in project.snakemake()
