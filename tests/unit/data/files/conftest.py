import pytest

from textfocus.data.files import read_labelled
from textfocus.data.options import ReadOptions


@pytest.fixture(scope="session")
def read(tmp_path_factory):
    """Reads content from a path that has no suffix and is awkward for shells and globs."""
    folder = tmp_path_factory.mktemp("files")

    def read(content, name='it\'s {a} "[data]" *', **options):
        path = folder / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return read_labelled(path, ReadOptions(**options))

    return read
