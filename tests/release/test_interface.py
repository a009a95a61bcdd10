"""Every name, argument, flag, config key and rule of the release is still there."""

from pathlib import Path

import pytest

import textfocus
from release import cases
from release.fixtures import differences, read_interface

ROOT = Path(__file__).parents[2]
INTERFACE = read_interface()
POSITIONAL = "POSITIONAL_OR_KEYWORD"


def test_names():
    assert set(INTERFACE["names"]) <= set(textfocus.__all__) <= set(dir(textfocus))
    assert issubclass(textfocus.TextFocusError, Exception)


def test_members():
    examples = []

    def method(classifier, given, settings):
        examples.extend(given)
        yield from cases.own.masking(classifier, given, settings)

    classifier = cases.classifier()
    textfocus.attribute(classifier, cases.TEXTS, method)
    explainer = textfocus.GrammarSHAP(classifier, cases.TREES, budget="quick")
    explanation = explainer.explain(cases.TEXTS[1])
    attribution = next(method(classifier, examples[:1], None))
    phrase = explanation.levels[0][0]
    objects = [classifier, examples[0], attribution, explainer, explanation, phrase]
    for name, members in INTERFACE["members"].items():
        [one] = [one for one in objects if isinstance(one, getattr(textfocus, name))]
        assert [member for member in members if not hasattr(one, member)] == []


@pytest.mark.parametrize("name", INTERFACE["signatures"])
def test_a_call_written_for_the_release_still_binds(name):
    old, new = INTERFACE["signatures"][name], cases.signatures()[name]
    defaults = {parameter: default for parameter, _, default in new}
    for position, (parameter, kind, default) in enumerate(old):
        if kind == POSITIONAL:
            assert new[position][:2] == [parameter, kind]
        assert parameter in defaults
        assert default in ("required", defaults[parameter])
    known = {parameter for parameter, _, _ in old}
    added = [(kind, default) for parameter, kind, default in new if parameter not in known]
    assert all(default != "required" or kind.startswith("VAR_") for kind, default in added)


def test_flags():
    found = cases.flags()
    for command, flags in INTERFACE["flags"].items():
        assert set(flags) <= set(found[command])


def test_config_keys_and_their_defaults():
    assert list(differences(cases.config_keys(ROOT), INTERFACE["config_keys"])) == []


@pytest.mark.slow
def test_rules(tmp_path):
    assert set(INTERFACE["rules"]) <= set(cases.rules(ROOT, tmp_path))
