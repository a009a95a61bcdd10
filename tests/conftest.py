import os
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def real_data():
    """The folder of public data sets that docs/development.md describes."""
    folder = os.environ.get("TEXTFOCUS_TEST_DATA")
    if not folder:
        pytest.skip("TEXTFOCUS_TEST_DATA is not set")
    return Path(folder).resolve()
