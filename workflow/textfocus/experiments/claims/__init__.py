"""The claims of both papers, each beside what a run measured. Nothing here imports torch."""
