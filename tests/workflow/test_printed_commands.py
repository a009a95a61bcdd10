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

from textfocus.data import BUNDLED_SAMPLE

ROOT = Path(__file__).parents[2]
OUT = "my $own 'results'"
MAKE = ["make", f"RUN_IN={sys.prefix}", "HAS_GPU=", "CORES=2"]


def shell(command, folder, **variables):
    """Without the variables of a `make test` around it."""
    inherited = ("MAKEFLAGS", "MAKELEVEL", "ARGS", "CONDA", "PYTHON", "CONFIG", "PYTHONPATH")
    environment = {name: value for name, value in os.environ.items() if name not in inherited}
    environment["PATH"] = f"{Path(sys.executable).parent}:{environment['PATH']}"
    done = subprocess.run(
        command, shell=True, cwd=folder, env=environment | variables, capture_output=True, text=True
    )
    assert done.returncode == 0, f"{command}\n{done.stdout}{done.stderr}"
    return done.stdout + done.stderr


def installed(command, folder):
    return shell(command, folder, PYTHONPATH=str(ROOT / "workflow"), COLUMNS="72")


def planned(command, folder):
    """The Parquet files that a command would write. A profile turns it into a dry run."""
    (folder / "dry").mkdir(exist_ok=True)
    (folder / "dry/config.yaml").write_text("dry-run: true")
    outputs = re.findall(r"^ +output: (.*)", shell(command, folder, SNAKEMAKE_PROFILE="dry"), re.M)
    return set(re.findall(r"results/(\S+)\.parquet", " ".join(outputs)))


def commands(results):
    page = (results / "report.html").read_text()
    found = re.findall(r'<pre class="command" data-step="(\w+)">(.*?)</pre>', page)
    return {step: html.unescape(re.sub("</?span>", "", text)) for step, text in found}


def attributions(results):
    shards = (results / "attributions").rglob("[0-9]*.parquet")
    return {path.relative_to(results): path.stat().st_mtime_ns for path in shards}.items()


@pytest.fixture(scope="module")
def ranked(tmp_path_factory, tiny_model):
    """A `textfocus run` with too few mosaics, and then the command that it printed."""
    folder = tmp_path_factory.mktemp("ranked")
    command = [sys.executable, "-m", "textfocus", "run", "--model", str(tiny_model), "--out", OUT]
    command += ["--data", str(BUNDLED_SAMPLE), "--methods", "deeplift_full", "--mosaics=5"]
    output = installed(shlex.join([*command, "--cores", "2"]), folder)
    more, before = commands(folder / OUT)["mosaics"], attributions(folder / OUT)
    assert "There are too few mosaics" in output
    assert f"\n  {more}\n" in output
    output = installed(more, folder)
    assert len(before) == 2
    assert before < attributions(folder / OUT)
    return folder, output


def test_the_terminal_names_the_method_and_the_next_commands(ranked):
    folder, output = ranked
    summary = output[output.index("Word test: ") : output.index("Report: ")].splitlines()
    assert "Use Full DeepLIFT [UNK]." in summary
    assert [line[:15] for line in summary if line.startswith(">")] == ["> Full DeepLIFT"]
    printed = commands(folder / OUT)
    too_long = [line.strip() for line in summary if len(line) > 72]
    assert too_long == [printed["explain"], printed["checks"]]
    assert printed["checks"] == printed["second_opinions"]


def test_the_first_screen_says_which_method_and_why(ranked, open_page):
    page = open_page(ranked[0] / OUT / "report.html")
    assert page.inner_text(".lead strong") == "Use Full DeepLIFT [UNK]."
    assert page.locator(".board .named th").all_inner_texts() == ["Full DeepLIFT [UNK]"]
    assert all(page.locator(".board .reason").all_inner_texts())
    terms = ["Word test", "Mosaic", "TextFocus", "Control", "[UNK]", "Tier"]
    assert page.locator(".glossary dt").all_inner_texts() == terms
    for part in (".glossary", "[data-step=explain]", ".board .named"):
        box = page.locator(part).bounding_box()
        assert box["y"] + box["height"] < page.viewport_size["height"]
    assert page.inner_text("[data-step=explain]") == commands(ranked[0] / OUT)["explain"]


def test_after_textfocus_run(ranked, tmp_path):
    folder = shutil.copytree(ranked[0], tmp_path / "copy")
    printed, before = commands(folder / OUT), attributions(folder / OUT)
    assert "--method deeplift_full --baseline unk" in printed["explain"]
    assert "The model predicts" in installed(printed["explain"], folder)
    installed(printed["variance"], folder)
    assert 'id="variance"' in (folder / OUT / "report.html").read_text()
    assert attributions(folder / OUT) == before
    assert commands(folder / OUT)["order"].endswith(" --mosaics 20 --experiments variance,order")


@pytest.mark.exhaustive
def test_after_make(ranked, bare):
    """The same results, taken over by `make`, whose CONFIG holds what a shell would act on."""
    shutil.copy(ROOT / "Makefile", bare.folder)
    shutil.copytree(ranked[0] / OUT, bare.results)
    before, config = attributions(bare.results), "results=results 'mirror=a \"b\" $$c'"
    start = [*MAKE, "CONFIGFILE=results/textfocus.json", f"CONFIG={config}"]
    assert "\nUse Full DeepLIFT [UNK].\n" in shell(shlex.join(start), bare.folder)
    printed = commands(bare.results)
    assert "The model predicts" in shell(printed["explain"], bare.folder)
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
