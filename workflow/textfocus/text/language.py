"""Whether a text is English, as the default parser assumes."""

import py3langid

# In nats. Another language leads by less on most short English texts, whatever their spelling.
_CLEAR_LEAD = 10


def may_be_english(text: str) -> bool:
    """False only where another language is clearly likelier."""
    scores = dict(py3langid.rank(text))
    return bool(max(scores.values()) - scores["en"] <= _CLEAR_LEAD)
