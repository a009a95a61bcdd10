"""Numbers as readers expect them. `templates/numbers.js` writes the same ones in a browser."""

import math
import re
from decimal import ROUND_HALF_UP, Decimal, localcontext

_FORM = re.compile(r"(?P<plus>\+?)z?(?P<comma>,?)(?:\.(?P<digits>\d+))?(?P<kind>[dfg%]?)")
# Without an exponent, a smaller number would be a row of zeros.
_SMALLEST = 1e-9


def number(value: float | None, form: str = ".3f") -> str:
    """Write `value` by a format specification of the shape `[+][,][.digits][d|f|g|%]`.

    Unlike `format`, it writes a true minus, no exponent and no sign before a zero. A share that
    only rounds to 0% or 100% becomes "<0.1%" or ">99.9%". A missing value becomes a dash.
    """
    if value is None or math.isnan(value):
        return "–"
    parts = _FORM.fullmatch(form)
    if parts is None:
        raise ValueError(f"{form!r} is not of the shape [+][,][.digits][d|f|g|%]")
    plus, comma, kind = parts["plus"], parts["comma"], parts["kind"]
    digits = int(parts["digits"] or (6 if kind in ("f", "g", "%") else 0))
    if kind == "g" and 0 < abs(value) < _SMALLEST:
        return "≈0"
    if math.isinf(value):
        return f"{'−' if value < 0 else plus}∞"
    # Halves round up, as they do in a browser and at school.
    with localcontext(rounding=ROUND_HALF_UP):
        size = Decimal(str(abs(float(value)))) * (100 if kind == "%" else 1)
        if kind == "g":
            shown = format(Decimal(format(size, f".{digits}g")).normalize(), f"{comma}f")
        else:
            shown = format(size, f"{comma}.{digits}f")
    rounded = float(shown.replace(",", ""))
    if kind == "%" and not plus and 0 < value < 1 and rounded in (0, 100):
        step = 10**-digits
        return f">{100 - step:.{digits}f}%" if rounded else f"<{step:.{digits}f}%"
    sign = "" if rounded == 0 else "−" if value < 0 else plus
    return sign + shown + ("%" if kind == "%" else "")


def probability(value: float | None) -> str:
    """A model's probability as a percentage. It is 0 or 1 only by rounding, so neither shows."""
    return number(None if value is None else min(max(value, 1e-6), 1 - 1e-6), ".1%")


def decimals_for(largest: float) -> int:
    """The decimals that show three digits of `largest`, and at least two."""
    return min(10, max(2, 2 - math.floor(math.log10(abs(largest) or 1))))


def signed(value: float, largest: float) -> str:
    """`value` with its sign, and with the decimals of all values on a scale up to `largest`."""
    return number(value, f"+.{decimals_for(largest)}f")


def seconds(value: float | None) -> str:
    return number(value, ",.0f" if value is not None and value >= 10 else ".2g")
