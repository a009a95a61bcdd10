"""Tells a file's format from its content, since a path may have no suffix or a wrong one."""

import csv
import zlib
from dataclasses import replace
from pathlib import Path

from textfocus.core.errors import TextFocusError
from textfocus.core.terminal import printable
from textfocus.data.files.delimited import read_delimited
from textfocus.data.files.encoding import decode
from textfocus.data.files.folder import read_folder
from textfocus.data.files.json_rows import is_json, read_json
from textfocus.data.files.parquet import read_parquet
from textfocus.data.files.rows import LabelledFile, clean
from textfocus.data.files.source import Source
from textfocus.data.files.workbook import read_workbook
from textfocus.data.options import ReadOptions

_DETECT_ALL = ReadOptions()
_OTHER_FORMATS = {
    b"\xd0\xcf\x11\xe0": "an xls or password-protected workbook",
    b"\x1f\x8b": "compressed twice",
    b"BZh91AY": "compressed with bzip2",
    b"\xfd7zXZ": "compressed with xz",
    b"\x28\xb5\x2f\xfd": "compressed with Zstandard",
    b"ARROW1": "an Arrow file",
    b"\xff\xff\xff\xff": "an Arrow file",
    b"%PDF-": "a PDF document",
    b"<!DOCTYPE": "a web page",
    b"<?xml": "an XML document",
    b"version https://git-lfs": "a Git LFS pointer, not the data",
}


def read_labelled(path: Path, options: ReadOptions = _DETECT_ALL) -> LabelledFile:
    """The texts and labels in a file, or in a folder with a subfolder for each class."""
    try:
        found = read_folder(path, options) if path.is_dir() else _read_file(path, options)
        return clean(found, options.unlabelled)
    except (TextFocusError, csv.Error) as error:
        cause = str(error)
    except (EOFError, zlib.error):
        cause = "the compressed data is damaged or cut short. Copy the file again."
    except OSError as error:
        cause = f"{error.strerror or error}. Check the path and the file."
    raise TextFocusError(printable(f"cannot read {path}: {cause}"))


def _read_file(path: Path, options: ReadOptions) -> LabelledFile:
    source = Source.at(path)
    found = _read_source(source, options)
    return replace(found, how={**found.how, "compression": "gzip"}) if source.gzipped else found


def _read_source(source: Source, options: ReadOptions) -> LabelledFile:
    with source.open() as stream:
        start = stream.read(512)
    if start.startswith(b"PAR1\x15"):
        return read_parquet(source, options)
    if start.startswith(b"PK\x03\x04"):
        return read_workbook(source, options)
    _refuse_other_formats(start)
    text = decode(source, options.encoding)
    if options.delimiter is None and is_json(text):
        return read_json(text, options)
    return read_delimited(text, options)


def _refuse_other_formats(start: bytes) -> None:
    if start[257:263] in (b"ustar\0", b"ustar "):
        raise TextFocusError("it is a tar archive. Unpack it first.")
    for signature, description in _OTHER_FORMATS.items():
        if start.startswith(signature):
            raise TextFocusError(f"it is {description}. Use CSV, TSV, JSON, Parquet or xlsx.")
