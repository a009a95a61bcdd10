// Numbers as readers expect them: the twin of numbers.py, which describes the functions.

const formats = new Map();

function formatFor(form) {
  const [, plus, comma, given, kind] = /^(\+?)z?(,?)(?:\.(\d+))?([dfg%]?)$/.exec(form);
  const digits = Number(given ?? (["f", "g", "%"].includes(kind) ? 6 : 0));
  const precision = kind === "g"
    ? { maximumSignificantDigits: digits }
    : { minimumFractionDigits: digits, maximumFractionDigits: digits };
  return new Intl.NumberFormat("en", {
    ...precision,
    style: kind === "%" ? "percent" : "decimal",
    signDisplay: plus ? "exceptZero" : "negative",
    useGrouping: Boolean(comma),
  });
}

function number(value, form = ".3f") {
  if (value === null || value === undefined || Number.isNaN(value)) return "–";
  if (form.endsWith("g") && value && Math.abs(value) < 1e-9) return "≈0";
  if (!formats.has(form)) formats.set(form, formatFor(form));
  const format = formats.get(form);
  const shown = format.format(value).replace("-", "−");
  if (form.endsWith("%") && !form.startsWith("+") && value > 0 && value < 1) {
    const step = 10 ** -(format.resolvedOptions().maximumFractionDigits + 2);
    if (shown === format.format(0)) return `<${format.format(step)}`;
    if (shown === format.format(1)) return `>${format.format(1 - step)}`;
  }
  return shown;
}

function probability(value) {
  return number(Math.min(Math.max(value ?? NaN, 1e-6), 1 - 1e-6), ".1%");
}

function decimalsFor(largest) {
  return Math.min(10, Math.max(2, 2 - Math.floor(Math.log10(Math.abs(largest) || 1))));
}

function signed(value, largest) {
  return number(value, `+.${decimalsFor(largest)}f`);
}
