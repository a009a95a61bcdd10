"""Tables, charts and pages. Nothing here imports torch."""
