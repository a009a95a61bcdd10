"""Downloads from a stand-in for benepar's index, served on loopback."""

import hashlib
import runpy
import shutil
import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler
from urllib.parse import urlsplit

import pytest

from textfocus.core.errors import TextFocusError
from textfocus.parsing import load_parser
from textfocus.parsing.benepar_parser import download

pytestmark = pytest.mark.filterwarnings("ignore:.*TreeCRF")


@pytest.fixture
def site(tmp_path, toy_benepar_folder, monkeypatch):
    site = tmp_path / "site"
    shutil.copytree(toy_benepar_folder, site / "benepar_en3")
    shutil.make_archive(site / "model", "zip", site, "benepar_en3")
    checksum = hashlib.md5((site / "model.zip").read_bytes()).hexdigest()
    with HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=site)) as server:
        url = f"http://127.0.0.1:{server.server_port}"
        (site / "index.xml").write_text(
            f'<nltk_data><packages><package id="benepar_fr2" url="{url}/other.zip"/>'
            f'<package id="benepar_en3" url="{url}/model.zip" checksum="{checksum}"/>'
            "</packages></nltk_data>"
        )
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.setattr(
            "benepar.integrations.downloader.BENEPAR_SERVER_INDEX", f"{url}/index.xml"
        )
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield site
        server.shutdown()


def test_leaves_a_model_at_exactly_the_folder(site, tmp_path, benepar_parser):
    folder = tmp_path / "results" / "parser"
    download(folder)
    assert list(folder.parent.iterdir()) == [folder]
    assert load_parser(folder).parse("a good film") == benepar_parser.parse("a good film")


def test_fills_an_empty_folder_but_spares_a_used_one(site, tmp_path):
    folder = tmp_path / "parser"
    folder.mkdir()
    download(folder)
    with pytest.raises(TextFocusError, match="already exists"):
        download(folder)
    assert (folder / "benepar_model.bin").is_file()


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("index.xml", None, "404"),
        ("index.xml", "Please log in", "syntax error"),
        ("index.xml", "<nltk_data/>", "does not list"),
        ("model.zip", None, "404"),
        ("model.zip", "cut short", "checksum"),
    ],
)
def test_a_failure_names_its_cause_and_leaves_nothing(site, tmp_path, name, content, cause):
    (site / name).unlink()
    if content:
        (site / name).write_text(content)
    with pytest.raises(TextFocusError, match=f"cannot download benepar_en3 .*{cause}"):
        download(tmp_path / "results" / "parser")
    assert list((tmp_path / "results").iterdir()) == []


def test_an_unreachable_index(site, tmp_path):
    with HTTPServer(("127.0.0.1", 0), SimpleHTTPRequestHandler, bind_and_activate=False) as silent:
        silent.server_bind()  # Bound but not listening, so it refuses connections.
        with pytest.raises(TextFocusError, match="Check the connection"):
            download(tmp_path / "parser", f"http://127.0.0.1:{silent.server_port}/index.xml")


@pytest.mark.filterwarnings("ignore:.*found in sys.modules")
def test_the_advised_command_installs_the_model_through_a_proxy(site, tmp_path, monkeypatch):
    asked = []

    class Proxy(SimpleHTTPRequestHandler):
        def translate_path(self, path):
            asked.append(path)
            return super().translate_path(urlsplit(path).path)

    monkeypatch.setattr("nltk.data.path", [str(tmp_path / "nltk_data")])
    monkeypatch.setattr("urllib.request._opener", None)  # it reads the proxies only once
    with HTTPServer(("127.0.0.1", 0), partial(Proxy, directory=site)) as proxy:
        monkeypatch.setenv("http_proxy", f"http://127.0.0.1:{proxy.server_port}")
        monkeypatch.setenv("no_proxy", "")
        threading.Thread(target=proxy.serve_forever, args=(0.01,), daemon=True).start()
        runpy.run_module("textfocus.parsing.benepar_parser", run_name="__main__")
        proxy.shutdown()
    assert [url.rpartition("/")[2] for url in asked] == ["index.xml", "model.zip"]
    assert load_parser("benepar").name == "benepar (benepar_en3)"
