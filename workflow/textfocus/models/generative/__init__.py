"""Models that write text, used to answer a question or to classify by a prompt."""
