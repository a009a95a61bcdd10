"""The manual's examples run, its links lead somewhere, and it shows every flag."""

import re
import textwrap
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import textfocus
from release.cases import flags
from textfocus.data import BUNDLED_SAMPLE
from textfocus.methods.options import ReplacementSettings
from textfocus.text.words import whole_words

ROOT = Path(__file__).parents[1]
MANUAL = [ROOT / "README.md", ROOT / "config/README.md", *sorted(ROOT.glob("docs/*.md"))]
PAGES = [*MANUAL, ROOT / "CHANGELOG.md", ROOT / "results/README.md"]
SOURCE_FOLDERS = ["workflow", "benchmarks", "config", "envs", "profiles", "tests", ".ci"]
SOURCE_SUFFIXES = {".py", ".smk", ".yaml", ".json", ".html", ".js", ".rst", ".txt"}


def read(file):
    return file.read_text(encoding="utf-8")


def name_of(file):
    return file.relative_to(ROOT).as_posix()


def run_examples(page):
    names = {}
    for code in re.findall(r"```python\n(.*?)```", read(page), re.S):
        if "GrammarSHAP" in code:
            pytest.importorskip("en_core_web_sm")
        exec(textwrap.dedent(code), names)
    return names


def without_code(page):
    return re.sub(r"```.*?```", "", read(page), flags=re.S)


def resolves(target, anchor):
    """Anchors are spelt as GitHub derives them from headings."""
    if not (anchor and target.exists()):
        return target.exists()
    headings = re.findall(r"^#+ (.*)", without_code(target), re.M)
    return anchor in [re.sub(r"[^\w -]", "", one).lower().replace(" ", "-") for one in headings]


@pytest.mark.slow  # they download models
@pytest.mark.parametrize("page", [p for p in MANUAL if "```python" in read(p)], ids=name_of)
def test_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert run_examples(page).keys() > {"__builtins__"}


@pytest.mark.slow
def test_the_tutorial_shows_what_its_code_prints(capsys):
    page = ROOT / "docs/tutorial.md"
    run_examples(page)
    assert f"```text\n{capsys.readouterr().out}```" in read(page)


def test_the_example_of_ones_own_method_beats_chance(tiny_classifier):
    occlusion = run_examples(ROOT / "docs/ranking.md")["occlusion"]
    mosaics = textfocus.build_mosaics(tiny_classifier, BUNDLED_SAMPLE, 20)
    scores = textfocus.score(textfocus.attribute(tiny_classifier, mosaics, occlusion), mosaics)
    assert textfocus.rank(scores)["ci_low"].item() > 0.5


def test_the_example_of_a_built_in_method_works_on_the_example_of_a_model():
    names = run_examples(ROOT / "docs/development.md")
    model = names["Length"]()
    example = replace(model.read(("A short text",), whole_words), targets=(0,))
    [found] = names["keep_one"]([model.bind(example)], ReplacementSettings())
    np.testing.assert_array_equal(found.values, [[1, 5, 4]])


def test_the_readme_lists_every_page():
    readme = read(ROOT / "README.md")
    assert [name_of(page) for page in MANUAL[1:] if f"({name_of(page)})" not in readme] == []


def test_the_manual_shows_every_flag():
    shown = set(re.findall(r"--[\w-]+", " ".join(map(read, MANUAL))))
    assert {flag for command in flags().values() for flag in command} - shown == set()


def test_every_picture_is_shown():
    text = " ".join(map(read, MANUAL))
    assert [f.name for f in ROOT.glob("docs/charts/*") if f"charts/{f.name})" not in text] == []


@pytest.mark.parametrize("page", PAGES, ids=name_of)
def test_links_lead_somewhere(page):
    links = re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", without_code(page))
    broken = [
        (path, anchor)
        for path, anchor in links
        if not resolves(page.parent / path if path else page, anchor)
    ]
    assert broken == []


def test_the_pages_that_the_source_mentions_exist():
    files = [ROOT / name for name in ("Snakefile", "Makefile", "pyproject.toml")]
    for folder in SOURCE_FOLDERS:
        found = (ROOT / folder).rglob("*")
        # A release's frozen configs speak of that release's pages.
        files += [f for f in found if f.suffix in SOURCE_SUFFIXES and "frozen" not in f.parts]
    broken = [
        (name_of(file), path, anchor)
        for file in files
        for path, anchor in re.findall(r"\b(docs/[\w-]+\.md)#?([\w-]*)", read(file))
        if not resolves(ROOT / path, anchor)
    ]
    assert broken == []
