import os
import shutil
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


@pytest.fixture(scope="session")
def tiny_model(tmp_path_factory):
    """The folder of a small DistilBERT, trained for a moment on the bundled sample."""
    from tiny_models import train_on_sample

    return train_on_sample(tmp_path_factory.mktemp("models") / "tiny {model}'s")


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
