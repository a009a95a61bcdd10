"""Download benepar_en3. This step runs where there is internet."""

from pathlib import Path

from textfocus.parsing.benepar_parser import download


def fetch_parser(output: Path) -> None:
    download(output)
