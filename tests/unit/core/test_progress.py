import logging
from types import SimpleNamespace

from textfocus.core import progress


def test_items_that_arrive_in_batches_get_the_batches_pace(monkeypatch, caplog):
    clock = SimpleNamespace(now=0)
    monkeypatch.setattr(progress, "time", SimpleNamespace(monotonic=lambda: clock.now))
    monkeypatch.setattr(progress.log, "handlers", [caplog.handler])
    monkeypatch.setattr(progress.log, "propagate", False)

    def batches():
        for _ in range(3):
            clock.now += 20
            yield from range(100)

    with caplog.at_level(logging.INFO, "textfocus"):
        list(progress.with_progress(batches(), 300, "rows"))
    assert caplog.messages == [
        "rows: 101 of 300, about 40 s left",
        "rows: 201 of 300, about 20 s left",
    ]
