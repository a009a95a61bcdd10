import pytest

from textfocus.data.files import read_table
from textfocus.data.options import ReadOptions


@pytest.fixture(scope="session")
def read(tmp_path_factory):
    """Reads content from a path that has no suffix and is awkward for shells and globs."""
    folder = tmp_path_factory.mktemp("files")

    def read(
        content, name='it\'s {a} "[data]" *', labels="needed", others=None, lines=False, **options
    ):
        path = folder / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        table = read_table(path, ReadOptions(**options), labels=labels, others=others)
        table.rows = table.rows if lines else table.rows.drop("line")
        return table

    return read
