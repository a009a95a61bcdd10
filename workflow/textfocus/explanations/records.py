"""Explanations as JSON, for stored files. The keys are part of the stored format."""

import json

from scipy.special import softmax

from textfocus.explanations.explanation import Explanation, Facts, PhraseValues

# The first release stored no method, but only these titles.
_METHOD_OF_TITLE = {"Additive KernelSHAP": "kernel_shap", "PartitionSHAP": "partition_shap"}


def dump_explanation(explanation: Explanation) -> str:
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
            "groups": [
                [
                    {"field": field, "spans": spans, "label": label, "values": v, "stderr": e}
                    for field, spans, label, v, e in level
                ]
                for level in facts.levels
            ],
        }
    )


def load_explanation(record: str) -> Explanation:
    """A record of the first release lacks some keys. It is of one text and a softmax head."""
    stored = json.loads(record)
    outputs, baseline_outputs = stored["ends"]
    of_softmax = softmax(outputs).tolist() if stored["output_kind"] == "logit" else outputs
    facts = Facts(
        title=stored["explainer"],
        output_kind=stored["output_kind"],
        outputs=outputs,
        baseline_outputs=baseline_outputs,
        probabilities=stored.get("probabilities", of_softmax),
        explained=stored.get("explained", list(range(len(outputs)))),
        levels=[
            [
                PhraseValues(
                    group.get("field", 0),
                    tuple((start, end) for start, end in group["spans"]),
                    group["label"],
                    group["values"],
                    group["stderr"],
                )
                for group in level
            ]
            for level in stored["groups"]
        ],
        unit=stored.get("unit", "phrase"),
        absent=stored.get("absent", "replaced"),
        model=stored.get("model"),
        parser=stored.get("parser"),
    )
    return Explanation(
        text=stored["text"],
        classes=stored["classes"],
        target=stored["target"],
        model_calls=stored["model_calls"],
        cut_characters=stored["cut_characters"],
        method=stored.get("method") or _METHOD_OF_TITLE.get(facts.title, "grammar_shap"),
        _facts=facts,
        pair=stored.get("pair"),
        notes=tuple(stored.get("notes", ())),
    )
