"""Download a task's model, and note which version it is. This step runs where there is internet."""

from pathlib import Path

from textfocus.core.files import write_json
from textfocus.core.hashing import checksum
from textfocus.data.hub import locate_model


def fetch_model(
    name: str, source: str, revision: str | None, trust_remote_code: bool, output: Path
) -> None:
    folder, commit = locate_model(source, revision, trust_remote_code, advise_mirror=True)
    identity = {"commit": commit} if commit else {"sha256": checksum(folder)}
    write_json(
        output, {"name": name, "source": source, "trust_remote_code": trust_remote_code, **identity}
    )
