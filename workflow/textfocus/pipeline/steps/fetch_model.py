"""Download a model or a parser. These steps run where there is internet."""

from pathlib import Path

from textfocus.core.errors import TextFocusError
from textfocus.core.files import write_json
from textfocus.core.hashes import checksum_of_all
from textfocus.data.hub import locate_model
from textfocus.ranking.tasks import files_of_model, is_own_model


def fetch_model(
    name: str,
    source: str,
    revision: str | None,
    trust_remote_code: bool,
    model_file: Path,
    template: str | None = None,
    label_words: list[tuple[str, str]] | None = None,
) -> None:
    """Note which model it is: by its commit on the hub, or by the checksum of its local files."""
    commit = None
    if not is_own_model(source):
        _, commit = locate_model(source, revision, trust_remote_code, advise_mirror=True)
    elif not files_of_model(source):
        raise TextFocusError(f"there is no module for the model {source!r}, here or installed.")
    model = {"name": name, "source": source, "trust_remote_code": trust_remote_code}
    identity = {"commit": commit} if commit else {"sha256": checksum_of_all(files_of_model(source))}
    prompt = {"template": template, "label_words": label_words}
    write_json(model_file, model | identity | {key: one for key, one in prompt.items() if one})


def fetch_parser(folder: Path) -> None:
    from textfocus.parsing.benepar_parser import download

    download(folder)
