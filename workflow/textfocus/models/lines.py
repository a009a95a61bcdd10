from textfocus.models.embedded import Line as Line
