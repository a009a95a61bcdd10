"""The commands that a report prints, run in a shell as a reader would run them."""

import html
import json
import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from textfocus.data import BUNDLED_SAMPLE
from textfocus.experiments.registry import EXPERIMENTS

ROOT = Path(__file__).parents[2]
OUT = "my $own 'results'"
MAKE = ["make", f"RUN_IN={sys.prefix}", "HAS_GPU=", "CORES=2"]
SMALLEST = ROOT / "tests/release/inputs"
FLAKY = """
import os
import numpy as np

def flaky(model, examples, settings):
    if os.path.exists("outage"):
        raise ConnectionError("no answer from /v1?key=sk-" + "FAKE")
    for example in examples:
        yield np.ones((len(example.targets), len(example.token_ids)))
"""


def shell(command, folder, status=0, **variables):
    """Without the variables of a `make test` around it."""
    inherited = ("MAKEFLAGS", "MAKELEVEL", "ARGS", "CONDA", "PYTHON", "CONFIG", "PYTHONPATH")
    environment = {name: value for name, value in os.environ.items() if name not in inherited}
    environment["PATH"] = f"{Path(sys.executable).parent}:{environment['PATH']}"
    done = subprocess.run(
        command, shell=True, cwd=folder, env=environment | variables, capture_output=True, text=True
    )
    assert done.returncode == status, f"{command}\n{done.stdout}{done.stderr}"
    return done.stdout + done.stderr


def installed(command, folder, status=0):
    return shell(command, folder, status, PYTHONPATH=str(ROOT / "workflow"), COLUMNS="72")


def planned(command, folder):
    """The Parquet files that a command would write. A profile turns it into a dry run."""
    (folder / "dry").mkdir(exist_ok=True)
    (folder / "dry/config.yaml").write_text("dry-run: true")
    outputs = re.findall(r"^ +output: (.*)", shell(command, folder, SNAKEMAKE_PROFILE="dry"), re.M)
    return set(re.findall(r"results/(\S+)\.parquet", " ".join(outputs)))


def commands(results):
    page = (results / "report.html").read_text()
    found = re.findall(r'class="command" data-step="(\w+)">(.*?)</(?:pre|code)>', page)
    return {step: html.unescape(re.sub("</?span>", "", text)) for step, text in found}


def python_twin(results):
    [code] = re.findall(
        r'<pre class="call">(.*?)</pre>', (results / "report.html").read_text(), re.S
    )
    return html.unescape(code)


def put_trees(folder):
    """Stand-ins for the treebank's: enough for the default texts and a background set."""
    sentiments = {"great": 4, "good": 3, "dull": 1, "awful": 0}
    trees = [
        f"({value} (2 (2 the) (2 {noun})) ({value} (2 is) ({value} {word})))"
        for noun in ("film", "plot", "food", "room")
        for word, value in sentiments.items()
    ]
    (folder / "resources/trees").mkdir(parents=True)
    (folder / "resources/trees/dev.txt").write_text("\n".join(trees))


def attributions(results):
    shards = (results / "attributions").rglob("[0-9]*.parquet")
    return {path.relative_to(results): path.stat().st_mtime_ns for path in shards}.items()


@pytest.fixture(scope="module")
def ranked(tmp_path_factory, tiny_model):
    """A `textfocus run` with a failed method and too few mosaics, and the commands for both."""
    folder = tmp_path_factory.mktemp("ranked")
    shutil.copytree(tiny_model, folder / "my {model}'s")
    shutil.copy(BUNDLED_SAMPLE, folder / "reviews.tsv")
    (folder / "mine.py").write_text(FLAKY)
    (folder / "outage").touch()
    command = [sys.executable, "-m", "textfocus", "run", "--model", "my {model}'s", "--out", OUT]
    command += ["--data", "reviews.tsv", "--methods", "deeplift_full,mine:flaky", "--mosaics=5"]
    installed(shlex.join([*command, "--cores", "2"]), folder, status=1)
    failed = (folder / OUT / "report.html").read_text()

    (folder / "outage").unlink()
    output = installed(commands(folder / OUT)["retry"], folder)
    more, before = commands(folder / OUT)["mosaics"], attributions(folder / OUT)
    assert "There are too few mosaics" in output
    assert f"\n  {more}\n" in output

    output = installed(more, folder)
    assert len(before) == 4
    assert before < attributions(folder / OUT)
    return folder, output, failed


def test_a_failure_is_reported_without_its_secret_and_then_mended(ranked):
    folder, _, failed = ranked
    assert "flaky failed on data" in failed
    assert "ConnectionError" in failed
    assert "sk-FAKE" not in failed
    assert "retry" not in commands(folder / OUT)
    for text in (failed, (folder / OUT / "verdict.json").read_text()):
        assert str(folder) not in text


def test_the_terminal_names_the_method_and_the_next_commands(ranked):
    folder, output, _ = ranked
    summary = output[output.index("Word test: ") : output.index("Report: ")].splitlines()
    assert "Use Full DeepLIFT." in summary
    assert [line[:15] for line in summary if line.startswith(">")] == ["> Full DeepLIFT"]
    printed = commands(folder / OUT)
    too_long = [line.strip() for line in summary if len(line) > 72]
    assert too_long == [printed["explain"], printed["checks"]]
    assert printed["checks"] == printed["second_opinions"]


def test_the_explain_command_and_its_python_twin_agree(ranked, monkeypatch):
    folder = ranked[0]
    printed = json.loads(installed(f"{commands(folder / OUT)['explain']} --json 2>log", folder))
    monkeypatch.chdir(folder)
    *setup, call = python_twin(folder / OUT).splitlines()
    exec("\n".join(setup), names := {})
    twin = eval(call, names).to_dict()
    assert twin["method"] == printed["method"] == "deeplift_full"
    values = [[word["value"] for word in one["levels"][0]] for one in (twin, printed)]
    assert values[0] == pytest.approx(values[1], abs=1e-4)


def test_experiments_are_added_to_a_textfocus_run(ranked, tmp_path):
    folder = shutil.copytree(ranked[0], tmp_path / "copy")
    before = attributions(folder / OUT)
    put_trees(folder)
    for step in ("checks", "phrase_evaluation"):
        installed(commands(folder / OUT)[step], folder)
        assert step not in commands(folder / OUT)
    assert before <= attributions(folder / OUT)
    assert commands(folder / OUT)["order"].endswith(" second_opinions,phrase_evaluation,order")


def test_every_command_runs_to_its_end_after_snakemake(bare, open_page):
    """Each is taken from the report that the one before has left."""
    folder = shutil.copytree(SMALLEST, bare.folder, dirs_exist_ok=True)
    for name in ("pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(ROOT / name, folder)
    put_trees(folder)
    config = yaml.safe_load((SMALLEST / "config.yaml").read_text()) | {"experiments": []}
    del config["grammar"]["sentiment_trees"], config["methods"]["noise"]
    config["studies"]["readings"] = {"mosaics": 2}
    (folder / "test.json").write_text(json.dumps(config))
    bare.snakemake()
    shell(commands(bare.results)["mosaics"], folder)
    printed = commands(bare.results)
    assert printed.keys() == {"explain", "install", "checks", *EXPERIMENTS}

    # pip puts the package into a folder of its own, and borrows the rest from this environment.
    own = folder / "installed"
    alone = {"PIP_TARGET": str(own), "PIP_NO_DEPS": "1", "PIP_NO_BUILD_ISOLATION": "0"}
    shell(printed["install"], folder, **alone)
    with_it = {"PYTHONPATH": str(own), "PATH": f"{own}/bin:{Path(sys.executable).parent}"}
    assert printed["explain"].startswith("textfocus explain --model model ")
    assert "predicts" in shell(printed["explain"], folder, **with_it)
    shell(shlex.join(["python", "-c", python_twin(bare.results)]), folder, **with_it)

    for step in ("checks", *EXPERIMENTS):
        if command := commands(bare.results).get(step):  # unless an earlier one has included it
            shell(command, folder)
    assert commands(bare.results).keys() == {"explain", "install"}
    page = open_page(bare.results / "report.html")
    page.set_viewport_size({"width": 360, "height": 740})
    page.wait_for_function("document.documentElement.scrollWidth <= 360")
    assert all(page.locator(f"h2#{name.replace('_', '-')}").count() for name in EXPERIMENTS)


def test_after_make(ranked, bare):
    """The same results, taken over by `make`, whose CONFIG holds what a shell would act on."""
    shutil.copy(ROOT / "Makefile", bare.folder)
    shutil.copytree(ranked[0], bare.folder, dirs_exist_ok=True)
    (bare.folder / OUT).rename(bare.results)
    before, config = (
        attributions(bare.results),
        "results=results relative_to=. 'mirror=a \"b\" $$c'",
    )
    start = [*MAKE, "CONFIGFILE=results/textfocus.json", f"CONFIG={config}"]
    assert "\nUse Full DeepLIFT.\n" in shell(shlex.join(start), bare.folder)
    printed = commands(bare.results)
    assert printed["explain"].startswith("textfocus explain ")
    assert "perturbations/data" in planned(printed["checks"], bare.folder)
    shell(printed["variance"], bare.folder)
    assert 'id="variance"' in (bare.results / "report.html").read_text()
    assert json.loads((bare.results / "run.json").read_text())["config"]["mirror"] == 'a "b" $c'
    assert attributions(bare.results) == before
    assert not (bare.folder / ".envs").exists()


@pytest.mark.parametrize("by_make", [False, True])
def test_more_mosaics_add_only_those_that_are_missing(project, by_make):
    if by_make:
        shutil.copy(ROOT / "Makefile", project.folder)
        shell(shlex.join([*MAKE, "CONFIGFILE=test.json"]), project.folder)
    command = commands(project.results)["mosaics"]
    assert command.startswith("make " if by_make else "snakemake ")
    shards = {name for name in planned(command, project.folder) if "/main/lime/" in name}
    assert shards == {f"attributions/reviews/main/lime/{one}" for one in ("3-8", "8-16", "16-20")}
