"""How pages and messages speak of a ranking on answers."""

from textfocus.tasks.wording import Rival, Wording

WORDING = Wording(
    part="sentence",
    whole="passage",
    word_test="How well a method’s values predict the answer’s probability when half of the "
    "context’s sentences are deleted.",
    mosaic="A context of {size} passages: the question’s own, among unrelated ones. It is used "
    "only if the model answers rightly.",
    textfocus="The share of a method’s evidence for the answer that lands on the question’s own "
    "passage.",
    rival=Rival(
        "overlap",
        check="Word overlap",
        description="a count of the words that a sentence shares with the question and answer",
    ),
    paint_knows="It is told the question’s own passage",
    more_rows="Add questions on other passages.",
    undefined_when="none of its values is positive",
    premise="For questions, the score assumes that the answer comes from the question’s own "
    "passage. It holds if that passage’s exact Shapley value, among its mosaic’s passages, is "
    "positive and the largest.",
    caption="“{question}” The model answers “{answer}”",
    marked="The question’s own passage has a yellow label.",
    explained="the answer",
    explain_purpose="Trace an answer with it",
    example_text="Your context.",
    example_keywords={"question": "Your question?"},
)
