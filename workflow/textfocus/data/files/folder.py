"""A folder for each class, with a file for each text."""

import re
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from textfocus.core.errors import TextFocusError
from textfocus.data.files import limits
from textfocus.data.files.encoding import decode
from textfocus.data.files.rows import LabelledFile, collect
from textfocus.data.files.source import Source
from textfocus.data.options import ReadOptions

# 20 Newsgroups and its like number their files and give them no suffix.
_TEXT_SUFFIX = re.compile(r"(\.(txt|text|md|eml|[0-9]+))?", re.IGNORECASE)
_EXPECTED = "Give a file, or a folder that has a subfolder of .txt files for each class."


def read_folder(folder: Path, options: ReadOptions) -> LabelledFile:
    dropped: Counter[str] = Counter()
    paths = list(_text_files(folder, dropped))
    if not paths:
        raise TextFocusError(f"it has no subfolder with text files. {_EXPECTED}")
    limits.check_rows(len(paths))
    limits.check_bytes(sum(path.stat().st_size for path in paths))
    encodings: set[str] = set()
    rows = collect(_pairs(paths, options, encodings))
    how = {"format": "a folder for each class", "encoding": ", ".join(sorted(encodings))}
    return LabelledFile(rows, dropped, how)


def _text_files(folder: Path, dropped: Counter[str]) -> Iterator[Path]:
    for entry in _entries(folder):
        if not entry.is_dir():
            dropped["file outside the class folders"] += 1
            continue
        for path in _entries(entry):
            if path.is_dir():
                raise TextFocusError(f"{entry.name!r} holds folders, not only texts. {_EXPECTED}")
            if _TEXT_SUFFIX.fullmatch(path.suffix) and path.is_file():
                yield path
            else:
                dropped["not a text file"] += 1


def _entries(folder: Path) -> list[Path]:
    """Without what file managers leave behind, and with 2.txt before 10.txt."""
    paths = [path for path in folder.iterdir() if not path.name.startswith((".", "__MACOSX"))]
    return sorted(paths, key=lambda path: (_padded_numbers(path.name), path.name))


def _padded_numbers(name: str) -> str:
    return re.sub(r"[0-9]+", lambda number: number[0].zfill(20), name)


def _pairs(
    paths: list[Path], options: ReadOptions, encodings: set[str]
) -> Iterator[tuple[str, str]]:
    for path in paths:
        try:
            file = decode(Source(path, gzipped=False), options.encoding)
            text = file.read(limits.MAX_TEXT_CHARACTERS + 1)
            if len(text) > limits.MAX_TEXT_CHARACTERS:
                raise limits.text_too_long("it")
        except TextFocusError as error:
            raise TextFocusError(f"{path.parent.name}/{path.name}: {error}") from None
        encodings.add(file.encoding)
        yield text, path.parent.name.encode(errors="replace").decode()
