import hashlib
import os
import shutil
import sys
import tempfile
from importlib.metadata import version
from pathlib import Path
from unittest import mock

import pytest
from filelock import FileLock
from hypothesis import settings

from textfocus.core.locks import try_lock
from textfocus.core.progress import log
from textfocus.pipeline import fork_server

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")

TESTS = Path(__file__).parent
SLOW_FOLDERS = [TESTS / "workflow", TESTS / "gpu"]
# These download, train, read a whole data set or start a browser.
SLOW_FIXTURES = {
    "real_classifier",
    "real_data",
    "benepar_parser",
    "toy_benepar_folder",
    "t5_benepar_parser",
    "browser",
}


@pytest.hookimpl(tryfirst=True)  # before `-m` selects by the marks
def pytest_collection_modifyitems(items):
    for item in items:
        # Tests of the parsers choose their fixture by a parameter, with or without its suffix.
        parameters = item.callspec.params.values() if hasattr(item, "callspec") else ()
        names = [name for name in parameters if isinstance(name, str)]
        fixtures = {*item.fixturenames, *names, *(f"{name}_parser" for name in names)}
        if fixtures & SLOW_FIXTURES or any(map(item.path.is_relative_to, SLOW_FOLDERS)):
            item.add_marker(pytest.mark.slow)
    # The longest files go first, so that no worker is left alone with one at the end.
    items.sort(key=lambda item: item.path.is_relative_to(TESTS / "unit"))


@pytest.fixture(autouse=True)
def own_modules_forgotten(monkeypatch):
    """Many tests write a `mine.py`, and loading one leaves its folder on the path."""
    monkeypatch.setattr(sys, "path", [*sys.path])
    yield
    sys.modules.pop("mine", None)


@pytest.fixture(autouse=True)
def log_handlers_forgotten(monkeypatch):
    """The command logs to the standard error of its test, which is closed afterwards."""
    monkeypatch.setattr(log, "handlers", [])


@pytest.fixture(scope="session")
def real_data():
    """The folder of public data sets that docs/development.md describes."""
    folder = os.environ.get("TEXTFOCUS_TEST_DATA")
    if not folder:
        pytest.skip("TEXTFOCUS_TEST_DATA is not set")
    return Path(folder).resolve()


@pytest.fixture(scope="session")
def tiny_model(tmp_path_factory, pytestconfig):
    """The folder of a small DistilBERT, trained for a moment on the bundled sample.

    pytest's cache keeps it for other workers and later runs, until what it is made from changes.
    """
    from tiny_models import SAMPLE, train_on_sample

    recipe = (TESTS / "tiny_models.py").read_text(encoding="utf-8")
    sources = repr([recipe, SAMPLE, version("torch"), version("transformers")])
    cache = pytestconfig.cache.mkdir("tiny_model")
    trained = cache / hashlib.sha256(sources.encode()).hexdigest()
    with FileLock(cache / "lock"):
        if not trained.exists():
            train_on_sample(cache / "unfinished").rename(trained)
    return shutil.copytree(trained, tmp_path_factory.mktemp("models") / "tiny {model}'s")


@pytest.fixture(scope="session", autouse=True)
def preloaded():
    """All runs share one fork server, so that their jobs start at once. Gives their environment."""
    with tempfile.TemporaryDirectory() as folder, try_lock(Path(folder, fork_server.OWNER)):
        shared = {fork_server.FOLDER: folder} if sys.platform == "linux" else {}
        with mock.patch.dict(os.environ, shared):
            yield os.environ | {"PYTHONPATH": ""}


@pytest.fixture(scope="session")
def tiny_classifier(tiny_model):
    from textfocus import Classifier

    return Classifier.load(tiny_model, device="cpu")


@pytest.fixture(scope="session")
def real_classifier():
    from textfocus import Classifier

    return Classifier.load("distilbert/distilbert-base-uncased-finetuned-sst-2-english")


@pytest.fixture(scope="session")
def browser():
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        names = [
            "chromium",
            "chromium-browser",
            "google-chrome",
            playwright.chromium.executable_path,
        ]
        path = next(filter(None, map(shutil.which, names)), None)
        if path is None and not os.environ.get("CI"):
            pytest.skip("Chromium is not installed")
        yield playwright.chromium.launch(executable_path=path)


@pytest.fixture
def open_page(browser):
    """Opens a file offline, and fails the test if it asks for anything else or has an error."""
    context = browser.new_context(offline=True)
    faults = []

    def open_file(path):
        page = context.new_page()
        page.on("pageerror", faults.append)
        page.on("dialog", lambda dialog: (faults.append(dialog.message), dialog.dismiss()))
        page.on("console", lambda message: message.type == "error" and faults.append(message.text))
        page.on("request", lambda r: r.url.startswith(("file:", "data:")) or faults.append(r.url))
        page.goto(path.as_uri())
        return page

    yield open_file
    context.close()
    assert faults == []
