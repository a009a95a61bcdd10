import re
import textwrap
from pathlib import Path

import pytest

import textfocus
from textfocus.data import BUNDLED_SAMPLE

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", ROOT / "config/README.md", *sorted(ROOT.glob("docs/*.md"))]


def run_examples(page):
    names = {}
    for code in re.findall(r"```python\n(.*?)```", page.read_text(encoding="utf-8"), re.S):
        if "GrammarSHAP" in code:
            pytest.importorskip("en_core_web_sm")
        exec(textwrap.dedent(code), names)
    return names


@pytest.mark.slow  # they download models
@pytest.mark.parametrize(
    "page", [p for p in PAGES if b"```python" in p.read_bytes()], ids=lambda p: p.name
)
def test_examples_run(page):
    assert run_examples(page).keys() > {"__builtins__"}


@pytest.mark.slow
def test_the_tutorial_shows_what_its_code_prints(capsys):
    page = ROOT / "docs/tutorial.md"
    run_examples(page)
    assert f"```text\n{capsys.readouterr().out}```" in page.read_text(encoding="utf-8")


def test_the_readme_lists_every_page():
    readme = (ROOT / "README.md").read_text(encoding="utf-8")
    assert [page.name for page in PAGES[1:] if f"({page.relative_to(ROOT)})" not in readme] == []


def test_the_example_of_ones_own_method_beats_chance(tiny_classifier):
    occlusion = run_examples(ROOT / "docs/own-data.md")["occlusion"]
    mosaics = textfocus.build_mosaics(tiny_classifier, BUNDLED_SAMPLE, 20)
    scores = textfocus.score(textfocus.attribute(tiny_classifier, mosaics, occlusion), mosaics)
    assert textfocus.rank(scores)["ci_low"].item() > 0.5


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(
        r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text(encoding="utf-8")
    ):
        target = page.parent / path if path else page
        assert target.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(encoding="utf-8"), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings]
