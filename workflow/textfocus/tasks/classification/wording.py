"""How pages and messages speak of a classifier's ranking."""

from textfocus.tasks.wording import Rival, Wording

WORDING = Wording(
    part="word",
    whole="text",
    mosaic="Texts of one class and of others, joined into one input.",
    rival=Rival(
        "lexicon",
        check="Lexicon",
        description="a word list that is counted from the data’s labels",
        why_below_chance="That happens where texts are few, or similar ones have opposite labels: "
        "a word’s other occurrences then point to the wrong class.",
    ),
    paint_knows="It gives every word its text’s label",
    more_rows="Add rows of the smallest class.",
    premise="The score assumes that a text is evidence for its own class, and against the others. "
    "It holds for a text whose exact Shapley value, among its mosaic’s texts, has that sign.",
    marked="Texts of the explained class have a yellow label.",
    explained="that class",
    weak_spots="Attribution is misplaced if it counts against its text’s own class, or for "
    "another. That can be the method’s fault. It can also show evidence that classes share, a "
    "wrong label, or a cue that the model should not use.",
)
