"""Explanations as JSON, for stored files. The keys are part of the stored format."""

import json
from typing import Any

from scipy.special import softmax

from textfocus.explanations.explanation import Explanation, ExplanationFacts, PhraseValues


def dump_explanation(explanation: Explanation) -> str:
    """A classifier's explanation, with the values of every explained class."""
    facts = explanation._facts
    return json.dumps(
        {
            "text": explanation.text,
            "pair": explanation.pair,
            "classes": explanation.classes,
            "target": explanation.target,
            "model_calls": explanation.model_calls,
            "cut_characters": explanation.cut_characters,
            "method": explanation.method,
            "notes": explanation.notes,
            "explainer": facts.title,
            "output_kind": facts.output_kind,
            "ends": [facts.outputs, facts.baseline_outputs],
            "probabilities": facts.probabilities,
            "explained": facts.explained,
            "unit": facts.unit,
            "absent": facts.absent,
            "model": facts.model,
            "parser": facts.parser,
            "groups": [[phrase._asdict() for phrase in level] for level in facts.levels],
        }
    )


def load_explanation(record: str) -> Explanation:
    stored = _migrated(json.loads(record))
    facts = ExplanationFacts(
        title=stored["explainer"],
        output_kind=stored["output_kind"],
        outputs=stored["ends"][0],
        baseline_outputs=stored["ends"][1],
        probabilities=stored["probabilities"],
        explained=stored["explained"],
        levels=[
            [
                PhraseValues(**group | {"spans": tuple(map(tuple, group["spans"]))})
                for group in level
            ]
            for level in stored["groups"]
        ],
        unit=stored["unit"],
        absent=stored["absent"],
        model=stored["model"],
        parser=stored["parser"],
    )
    return Explanation(
        text=stored["text"],
        pair=stored["pair"],
        classes=stored["classes"],
        target=stored["target"],
        model_calls=stored["model_calls"],
        cut_characters=stored["cut_characters"],
        method=stored["method"],
        notes=tuple(stored["notes"]),
        _facts=facts,
    )


def _migrated(stored: dict[str, Any]) -> dict[str, Any]:
    """A record in today's form. One of format 1 from before methods had names lacks some keys.

    It is always of a single text and a softmax head, and holds every class's values.
    """
    if "method" in stored:
        return stored
    outputs = stored["ends"][0]
    methods = {"Additive KernelSHAP": "kernel_shap", "PartitionSHAP": "partition_shap"}
    return stored | {
        "method": methods.get(stored["explainer"], "grammar_shap"),
        "probabilities": softmax(outputs).tolist() if stored["output_kind"] == "logit" else outputs,
        "explained": list(range(len(outputs))),
        "groups": [[group | {"field": 0} for group in level] for level in stored["groups"]],
        "unit": "phrase",
        "absent": "replaced",
        "notes": [],
        **dict.fromkeys(("pair", "model", "parser")),
    }
