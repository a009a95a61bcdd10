"""The tokens that can stand in for absent ones. Settings name them, so this imports no NumPy."""

from typing import Literal

from textfocus.core.settings import SpecialToken

# A model that writes text has no special token for a gap, so two plain ones may serve too.
Filler = Literal[SpecialToken, "space", "dot"]
