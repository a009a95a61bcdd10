"""Download a model or a parser. These steps run where there is internet."""

from pathlib import Path

from textfocus.core.files import write_json
from textfocus.core.hashing import checksum_of_all
from textfocus.data.hub import locate_model
from textfocus.ranking.tasks import files_of_model


def fetch_model(
    name: str, source: str, revision: str | None, trust_remote_code: bool, model_file: Path
) -> None:
    """Note which model it is: by its commit on the hub, or by the checksum of a local folder."""
    _, commit = locate_model(source, revision, trust_remote_code, advise_mirror=True)
    model = {"name": name, "source": source, "trust_remote_code": trust_remote_code}
    identity = {"commit": commit} if commit else {"sha256": checksum_of_all(files_of_model(source))}
    write_json(model_file, model | identity)


def fetch_parser(folder: Path) -> None:
    from textfocus.parsing.benepar_parser import download

    download(folder)
