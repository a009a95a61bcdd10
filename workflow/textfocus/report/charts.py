"""The look that all charts share, and their files."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import altair as alt
import vl_convert

from textfocus.core.files import atomic, write_text

# Okabe and Ito's colours, which colour-blind readers can tell apart.
BLUE, ORANGE, GREEN, PINK, SKY, GREY = (
    "#0072b2",
    "#d55e00",
    "#009e73",
    "#cc79a7",
    "#56b4e9",
    "#6b7280",
)
PALETTE = [BLUE, ORANGE, GREEN, PINK, SKY, GREY]

_STYLE = {
    "font": "Liberation Sans, Arial, Helvetica, sans-serif",
    "background": "white",
    "view": {"stroke": None},
    "range": {"category": PALETTE},
    "axis": {
        "labelFontSize": 12,
        "titleFontSize": 12,
        "titleFontWeight": "normal",
        "labelLimit": 320,
        "gridColor": "#eceef1",
    },
    "legend": {
        "labelFontSize": 12,
        "titleFontSize": 12,
        "labelLimit": 320,
        "orient": "bottom",
        "direction": "vertical",
    },
    "title": {"fontSize": 13, "anchor": "start"},
}


def log_scale(values: Iterable[float]) -> dict[str, Any]:
    """The `scale` and `axis` of a logarithmic channel. Its ticks at 1, 2 and 5 enclose `values`."""
    known = list(values) or [1]
    ticks = [float(f"{digit}e{power}") for power in range(-9, 10) for digit in (1, 2, 5)]
    shown = ticks[max(0, bisect_left(ticks, min(known)) - 1) : bisect_right(ticks, max(known)) + 1]
    return {
        "scale": alt.Scale(type="log", domain=[shown[0], shown[-1]], nice=False),
        "axis": alt.Axis(values=shown, labelExpr="format(datum.value, ',~f')"),
    }


def save_chart(chart: Any, stem: Path) -> None:
    """Write an Altair chart as an SVG and a PNG, which replace any suffix that `stem` has."""
    with alt.data_transformers.disable_max_rows():
        specification = chart.to_dict() | {"config": _STYLE}
    svg = vl_convert.vegalite_to_svg(specification)
    write_text(stem.with_suffix(".svg"), svg)
    with atomic(stem.with_suffix(".png")) as file:
        file.write(vl_convert.svg_to_png(svg, scale=2))
