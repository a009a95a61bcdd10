import numpy as np
import pytest

from textfocus.experiments.readings.analysis import SCORE_READINGS, score_by

VALUES = np.array([9, 0.6, -0.1, 0.1, 9, -0.4, 0.2])
SEGMENTS, IS_TARGET = np.array([-1, 0, 0, 0, -1, 1, 1]), np.array([True, False])


@pytest.mark.parametrize(
    ("reading", "expected"),
    [("sums not divided by length", 1.1 / 1.4), ("TN and FN negative, as printed", 1 / 3)],
)
def test_each_reading_of_the_score(reading, expected):
    assert score_by(SCORE_READINGS[reading], VALUES, SEGMENTS, IS_TARGET) == pytest.approx(expected)
    assert score_by(SCORE_READINGS[reading], 0 * VALUES, SEGMENTS, IS_TARGET) is None
