import polars as pl
import pytest

from textfocus.ranking import schemas
from textfocus.ranking.arms import Arm


@pytest.fixture
def arm_of(tmp_path):
    """An arm with these scores, one for each mosaic."""

    def make(values, error=0.0, **labels):
        file = tmp_path / f"{len(list(tmp_path.iterdir()))}.parquet"
        scores = pl.DataFrame({"mosaic": range(len(values)), "textfocus": values}).with_columns(
            target=0,
            tokens=9,
            model_calls=1,
            seconds=1,
            converged=True,
            completeness_error=error,
            sparse_textfocus="textfocus",
            rows=pl.concat_list("mosaic"),
        )
        schemas.SCORES.write(
            scores, file, classes_left_out=[], tally={"correct": 794, "classified": 872}
        )
        usual = {"task": "t", "model": "m", "design": "main", "variant": "v", "randomised": False}
        usual |= {"method": "integrated_gradients", "baseline": "unk", "mosaics": len(values)}
        return Arm(file=file, **usual | labels)

    return make
