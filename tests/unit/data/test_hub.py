"""The real client, against a stand-in for the hub on the loopback address."""

import hashlib
import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from huggingface_hub import constants

from textfocus import TextFocusError
from textfocus.core.files import read_json
from textfocus.data.hub import list_data, locate_data, locate_model
from textfocus.data.splits import choose_split
from textfocus.models.folder import files_of_checkpoint
from textfocus.pipeline.steps.fetch_model import fetch_model

COMMIT = "c0ffee" + "0" * 34
UNSERVED = "f" * 40
CONTENT = b"text,label\ngood,1\nbad,0\n"
FAULTS = {
    "absent": (404, "RepoNotFound"),
    "gated": (403, "GatedRepo"),
    "nofile": (404, "EntryNotFound"),
    "broken": (500, "ServerError"),
}
MODEL_FILES = ["config.json", "model.safetensors", "pytorch_model.bin", "onnx/config.json"]
MODEL_FILES += ["consolidated.safetensors"]


class Hub(BaseHTTPRequestHandler):
    def do_HEAD(self):
        self.answer()

    def do_GET(self):
        self.wfile.write(self.answer())

    def answer(self):
        name = self.path.partition("/org/")[2].partition("/")[0].partition("?")[0]
        status, code = FAULTS.get(name, (200, ""))
        body = CONTENT
        if f"/tree/{UNSERVED}" in self.path:
            status = 404
        if status != 200:
            body = b"{}"
        elif "/tree/" in self.path:
            entries = [
                {"type": "file", "path": f, "size": len(CONTENT), "oid": COMMIT}
                for f in MODEL_FILES
            ]
            body = json.dumps(entries).encode()
        elif self.path.startswith("/api/"):
            siblings = [{"rfilename": file} for file in MODEL_FILES]
            sha = UNSERVED if name == "proxied" else COMMIT
            body = json.dumps({"id": f"org/{name}", "sha": sha, "siblings": siblings}).encode()
        self.server.requests.append(self.path)
        self.send_response(status)
        self.send_header("X-Error-Code", code)
        self.send_header("X-Repo-Commit", COMMIT)
        self.send_header("ETag", hashlib.sha256(self.path.encode()).hexdigest())
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        return body[:5] if name == "cut" else body

    def log_message(self, *_):
        pass


@pytest.fixture
def hub(tmp_path, monkeypatch):
    server = ThreadingHTTPServer(("127.0.0.1", 0), Hub)
    server.requests = []
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    address = f"http://127.0.0.1:{server.server_port}"
    monkeypatch.setenv("HF_ENDPOINT", address)
    monkeypatch.setenv("HF_TOKEN", "hf_secret")
    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)
    monkeypatch.setattr("time.sleep", lambda _: None)  # the client waits between its retries
    yield server
    server.shutdown()
    server.server_close()


def test_a_data_file_is_downloaded(hub):
    assert locate_data("org/reviews", "data/dev.csv", "v2", None).read_bytes() == CONTENT
    assert hub.requests[-1] == "/datasets/org/reviews/resolve/v2/data/dev.csv"


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("absent", "no such id"),
        ("gated", "gated"),
        ("nofile", "no such file"),
        ("broken", "status 500"),
        ("cut", "broke off"),
    ],
)
def test_a_failure_names_its_cause_and_the_mirror(hub, tmp_path, name, cause):
    with pytest.raises(TextFocusError, match=f"dev.csv.*{cause}.*mirror=DIR") as caught:
        locate_data(f"org/{name}", "dev.csv", None, None)
    assert "hf_secret" not in str(caught.value)
    assert not list(tmp_path.rglob("snapshots/*/dev.csv"))


def test_a_hub_that_is_down_names_the_mirror(hub):
    hub.shutdown()
    hub.server_close()
    with pytest.raises(TextFocusError, match=r"cannot be reached.*mirror=DIR"):
        locate_data("org/reviews", "dev.csv", None, None)
    with pytest.raises(TextFocusError, match=r"cannot be reached.*mirror=DIR"):
        locate_model("org/model", advise_mirror=True)


def test_a_caller_without_a_mirror_is_not_sent_to_one(hub):
    with pytest.raises(TextFocusError, match=r"no such id.*give its folder as the model\.$"):
        locate_model("org/absent")


@pytest.mark.parametrize("name", ["adapter", "proxied"])
@pytest.mark.parametrize("weights", ["adapter_model.safetensors", "adapter_model.bin"])
def test_a_lora_adapter_is_downloaded(hub, monkeypatch, weights, name):
    monkeypatch.setitem(globals(), "MODEL_FILES", ["adapter_config.json", weights, "optimizer.bin"])
    folder = locate_model(f"org/{name}").folder
    assert sorted(path.name for path in folder.iterdir()) == ["adapter_config.json", weights]


def test_a_mirror_never_falls_back_to_the_hub(hub, tmp_path):
    with pytest.raises(TextFocusError, match=r"the mirror has no .*org/reviews/dev\.csv"):
        locate_data("org/reviews", "dev.csv", None, str(tmp_path))
    path = tmp_path / "org/reviews/dev.csv"
    path.parent.mkdir(parents=True)
    path.touch()
    assert locate_data("org/reviews", "dev.csv", None, str(tmp_path)) == path
    assert hub.requests == []


def test_a_model_comes_once_and_then_needs_no_hub(hub):
    folder, commit = locate_model("org/model")
    assert commit == COMMIT
    assert sorted(path.name for path in folder.iterdir()) == ["config.json", "model.safetensors"]
    hub.requests.clear()
    assert locate_model("org/model", commit).folder == folder
    assert hub.requests == []


def test_an_embedding_models_modules_come_with_it(hub, monkeypatch):
    modules = ["1_Pooling/config.json", "2_Dense/config.json", "2_Dense/pytorch_model.bin"]
    monkeypatch.setitem(globals(), "MODEL_FILES", [*MODEL_FILES, "modules.json", *modules])
    listed = [{"path": path} for path in ("", "1_Pooling", "2_Dense", "3_Normalize", "../onnx")]
    monkeypatch.setitem(globals(), "CONTENT", json.dumps(listed).encode())
    folder, commit = locate_model("org/model")
    assert sorted(folder.glob("*/*")) == [folder / name for name in modules]
    assert set(folder.glob("*/*")) < set(files_of_checkpoint(folder))
    hub.requests.clear()
    assert locate_model("org/model", commit).folder == folder
    assert hub.requests == []


@pytest.mark.parametrize("model", ["org/model", "org/proxied"])
def test_a_model_that_came_once_is_found_when_the_hub_is_down(hub, model):
    located = locate_model(model)
    assert located.commit == COMMIT
    assert (located.folder / "model.safetensors").read_bytes() == CONTENT
    hub.shutdown()
    hub.server_close()
    assert locate_model(model) == located


@pytest.mark.parametrize("name", ["ag.joblib", "weights"])
def test_a_file_is_not_looked_for_on_the_hub(hub, tmp_path, monkeypatch, name):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "weights").touch()
    with pytest.raises(TextFocusError, match=r"names a file.*mine\.py:model"):
        locate_model(name)
    assert hub.requests == []


def test_an_adapters_base_is_fetched_and_pinned_or_taken_from_the_mirror(hub, tmp_path):
    adapter, mirrored = tmp_path / "adapter", tmp_path / "mirror/org/model"
    adapter.mkdir()
    (adapter / "adapter_config.json").write_text('{"base_model_name_or_path": "org/model"}')
    (adapter / "adapter_model.safetensors").write_bytes(b"123")

    def fetched():
        file = tmp_path / "model.json"
        fetch_model("mine", str(adapter), None, False, file, mirror=str(tmp_path / "mirror"))
        return read_json(file)

    assert fetched()["base"] == {"source": "org/model", "commit": COMMIT}
    assert fetched()["bytes"] == 3 + len(CONTENT)

    mirrored.mkdir(parents=True)
    (mirrored / "config.json").write_text('{"dtype": "bfloat16"}')
    (mirrored / "model.safetensors").write_bytes(b"12345")
    hub.requests.clear()
    first = fetched()
    assert (first["base"]["source"], first["bytes"], hub.requests) == (str(mirrored), 13, [])
    (mirrored / "model.safetensors").write_bytes(b"54321")
    assert fetched()["base"]["sha256"] != first["base"]["sha256"]


def test_a_new_commit_counts_only_if_it_changes_the_models_files(hub, tmp_path, monkeypatch):
    def commit_after(pushed, revision=None):
        monkeypatch.setitem(globals(), "COMMIT", pushed * 40)
        fetch_model("model", "org/model", revision, False, tmp_path / "model.json")
        return read_json(tmp_path / "model.json")["commit"][0]

    assert [commit_after("a"), commit_after("b"), commit_after("c", "c" * 40)] == ["a", "a", "c"]
    monkeypatch.setitem(globals(), "CONTENT", b"other weights")
    assert commit_after("d") == "d"


def test_a_data_sets_files_are_listed(hub):
    assert list_data("org/reviews", None, None) == MODEL_FILES
    with pytest.raises(TextFocusError, match=r"no such id.*mirror"):
        list_data("org/absent", None, None)


@pytest.mark.parametrize(
    ("files", "chosen"),
    [
        (
            "README.md d/test-0-of-1.parquet d/validation-0-of-1.parquet",
            ["d/validation-0-of-1.parquet"],
        ),
        (
            "train.csv test-1-of-2.jsonl test-0-of-2.jsonl",
            ["test-0-of-2.jsonl", "test-1-of-2.jsonl"],
        ),
        (
            "en/train/0000.parquet en/test/0000.parquet en/test/0001.parquet",
            ["en/test/0000.parquet", "en/test/0001.parquet"],
        ),
        (
            "dev-0-of-2-9a1f.parquet dev-1-of-2-c3.parquet",
            ["dev-0-of-2-9a1f.parquet", "dev-1-of-2-c3.parquet"],
        ),
        ("dev/train.csv test_000.csv test_001.csv", ["test_000.csv", "test_001.csv"]),
        ("README.md devices.csv", ["devices.csv"]),
    ],
)
def test_held_out_rows_are_chosen(files, chosen):
    assert choose_split("org/reviews", files.split()) == chosen


@pytest.mark.parametrize(
    "files",
    [
        ["cola/dev.tsv", "sst2/dev.tsv"],
        ["de/test/0000.parquet", "en/test/0000.parquet"],
        ["test_2019.csv", "test_2020.csv"],
        ["dev_r1-0-of-1.parquet", "dev_r2-0-of-1.parquet"],
    ],
)
def test_several_subsets_need_a_choice(files):
    with pytest.raises(TextFocusError, match=".*".join(["--file", *files])):
        choose_split("org/glue", files)
