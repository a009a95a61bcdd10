"""How pages and messages speak of a ranking on answers."""

from textfocus.tasks.wording import Wording

WORDING = Wording(part="sentence", whole="passage")
