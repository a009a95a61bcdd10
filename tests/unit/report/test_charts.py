import json

import polars as pl
import pytest

from textfocus.report.ranking_charts import cost, distributions


@pytest.mark.parametrize(
    ("textfocus", "shown", "absent"),
    [(0.8, "TextFocus", "Word test"), (None, "Word test", "TextFocus")],
)
def test_charts_show_the_score_that_orders_the_table(textfocus, shown, absent):
    row = {"task": "a", "model": "m", "variant": "lime", "method": "lime", "baseline": None}
    row |= dict.fromkeys(("textfocus", "ci_low", "ci_high"), textfocus)
    row |= dict.fromkeys(("word_test", "word_test_low", "word_test_high"), 0.6)
    board = pl.DataFrame([row | {"seconds_per_mosaic": 2.0, "chance": 0.25}])
    board = board.cast({"textfocus": pl.Float64})
    for chart in (cost(board), distributions(board, board)):
        specification = json.dumps(chart.to_dict())
        assert shown in specification
        assert absent not in specification
        assert ('"datum": 0.25' in specification) == (shown == "TextFocus")
