"""Fetch a model from an index in NLTK's format, which is how benepar publishes them.

`benepar.download` is refused behind a proxy, and reports a failure only by printing it.
"""

import hashlib
import shutil
import tempfile
import zipfile
from http.client import HTTPException
from pathlib import Path
from urllib.parse import urljoin
from urllib.request import urlopen
from xml.etree import ElementTree

from textfocus.core.errors import TextFocusError

_TIMEOUT_SECONDS = 60


def fetch_model(name: str, index_url: str, folder: Path) -> None:
    """Download the model `name`, check it, and unpack it. `folder` appears only once complete."""
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise TextFocusError(f"{folder} already exists. Remove it to download {name} again.")
    folder.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=folder.parent, prefix=f".{name}-") as scratch:
        try:
            _unpack(name, index_url, Path(scratch)).replace(folder)
        except (OSError, HTTPException, ElementTree.ParseError, zipfile.BadZipFile) as error:
            raise TextFocusError(
                f"cannot download {name} from {index_url} ({error}). Check the connection, or "
                "download the model on another machine and give its folder as the parser."
            ) from error


def _unpack(name: str, index_url: str, scratch: Path) -> Path:
    index = ElementTree.parse(_save(index_url, scratch / "index.xml"))
    package = index.find(f".//package[@id='{name}'][@url]")
    if package is None:
        raise OSError("the index does not list it")
    archive = _save(urljoin(index_url, package.attrib["url"]), scratch / "model.zip")
    with archive.open("rb") as file:
        checksum = hashlib.file_digest(file, "md5").hexdigest()
    if checksum != package.get("checksum", checksum):
        raise OSError("the archive does not match its checksum")
    with zipfile.ZipFile(archive) as contents:
        contents.extractall(scratch / "unpacked")
    for weights in (scratch / "unpacked").rglob("benepar_model.bin"):
        return weights.parent
    raise OSError("the archive holds no model")


def _save(url: str, path: Path) -> Path:
    with urlopen(url, timeout=_TIMEOUT_SECONDS) as response, path.open("wb") as file:
        shutil.copyfileobj(response, file)
    return path
