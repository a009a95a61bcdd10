"""How pages and messages speak of a classifier's ranking."""

from textfocus.tasks.wording import Wording

WORDING = Wording(part="word", whole="text")
