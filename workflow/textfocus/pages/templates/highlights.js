// Highlighted text, and the key to its colours. highlights.py describes the data.

const MOST_OPACITY = {{ highlights.MOST_OPACITY }};
const OPACITY_POWER = {{ highlights.OPACITY_POWER }};
const LONGEST_QUOTE = 60;
const groups = new Map();

function colourOf(value, largest) {
  const opacity = MOST_OPACITY * Math.min(1, Math.abs(value) / (largest || 1)) ** OPACITY_POWER;
  return `rgb(var(${value > 0 ? "--for" : "--against"}) / ${opacity.toFixed(3)})`;
}

function paint(element, value, largest) {
  element.style.backgroundColor = colourOf(value, largest);
  return element;
}

// `sides` names the positive end and the negative one. `clipped` says that some values lie beyond.
function colourKey({ largest, sides = ["For", "Against"], clipped = false }) {
  const shares = [-1, -0.5, -0.2, -0.05, 0, 0.05, 0.2, 0.5, 1];
  const stops = shares.map((share) => `${colourOf(share, 1)} ${50 + 50 * share}%`);
  const ramp = make("i");
  ramp.style.background = `linear-gradient(to right, ${stops})`;
  const end = (value, side, beyond) => make(
    "span", "",
    make("b", "", signed(value, largest), clipped && beyond), " ", make("bdi", "", side),
  );
  const [low, high] = [end(-largest, sides[1], " or less"), end(largest, sides[0], " or more")];
  return make("p", "colour-key", ramp, low, make("b", "", "0"), high);
}

// What the readout says of a part: its value, its text and its note.
function readingOf({ text, value, stderr, note }, decimals) {
  const characters = [...(text.replace(/\s+/g, " ").trim() || "␣")];
  if (characters.length > LONGEST_QUOTE) characters.splice(LONGEST_QUOTE - 1, Infinity, "…");
  return make(
    "span", "",
    make("strong", "", number(value, `+.${decimals}f`)),
    stderr > 0 && ` ± ${number(stderr, `.${decimals}f`)}`,
    " for “", make("bdi", "", characters.join("")), "”", note,
  );
}

// For each character of `text`, whether it lies in a match of `mark`, a string or a pattern.
function matchesIn(text, mark) {
  const pattern = typeof mark === "string"
    ? new RegExp(mark.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&"), "giu")
    : new RegExp(mark, `${mark.flags.replace("g", "")}g`);
  const isMatched = new Uint8Array(text.length);
  for (const { index, 0: found } of text.matchAll(pattern)) {
    isMatched.fill(1, index, index + found.length);
  }
  return isMatched;
}

function withMarks(text, isMatched) {
  const runs = [];
  for (let start = 0, end; start < text.length; start = end) {
    end = isMatched.subarray(0, text.length).indexOf(1 - isMatched[start], start);
    if (end < 0) end = text.length;
    const run = text.slice(start, end);
    runs.push(isMatched[start] ? make("mark", "", run) : run);
  }
  return runs;
}

function drawLine(pieces, largest, mark) {
  const listed = pieces.map((piece) => (typeof piece === "string" ? [piece] : piece));
  const isMatched = mark && matchesIn(listed.map(([text]) => text).join(""), mark);
  const line = make("p", { className: "line", dir: "auto" });
  let offset = 0;
  for (const [text, value, extras] of listed) {
    const content = mark ? withMarks(text, isMatched.subarray(offset)) : [text];
    offset += text.length;
    if (value === undefined) {
      line.append(...content);
      continue;
    }
    const part = make("span", { shown: { text, value, ...extras }, tabIndex: -1 }, ...content);
    part.className = `part ${extras?.className ?? ""}`.trim();
    if (extras?.id) part.id = extras.id;
    line.append(paint(part, value, largest));
  }
  return line;
}

// Texts coloured by their values, above a readout of the part that is pointed at, tapped or
// focused. The element's `show` replaces the first four arguments.
//   texts, largest  What is shown, and the end of the colour scale.
//   decimals        Of the values in the readout. By default they follow from `largest`.
//   mark            A string or a pattern whose matches are marked.
//   unit, idle      What a part is called, or else all that the readout says while none is chosen.
//   title, layout   A heading; and "card", "beside" (labels left of the texts) or "bare" (no frame).
//   group           Highlighters of one group point at the same part together.
//   action          A function from a part to a link, which the readout then offers.
function highlighter({ unit = "word", idle, title, layout = "card", group, action, ...content }) {
  const hint = idle ?? `Point at or tap a ${unit} for its value, or use the arrow keys.`;
  const body = make("div", { className: "texts", role: "group" });
  body.ariaLabel = `${title ?? "Highlighted text"}. The arrow keys read each ${unit}’s value.`;
  const readout = make("p", { className: "readout", ariaLive: "polite" });
  const heading = title && make("figcaption", "", title);
  const root = make("figure", `highlighter ${layout}`, heading, body, readout);
  if (group && !groups.has(group)) groups.set(group, []);
  const together = groups.get(group) ?? [];
  together.push(root);
  // A part stays chosen after a tap, so that the readout's link can be reached.
  let parts, decimals, chosen, pointed;

  root.point = (index) => {
    if (pointed === parts[index] && readout.firstChild) return;
    pointed?.classList.remove("pointed");
    pointed = parts[index];
    pointed?.classList.add("pointed");
    readout.classList.toggle("idle", !pointed);
    if (!pointed) return readout.replaceChildren(hint);
    const offer = action?.(pointed.shown);
    readout.replaceChildren(readingOf(pointed.shown, decimals), ...(offer ? [" ", offer] : []));
  };
  const pointAll = (part) => together.forEach((each) => each.point(parts.indexOf(part)));

  // A text is one stop for the Tab key, however long. The arrow keys move within it.
  const choose = (part) => {
    for (const each of [parts[0], chosen]) if (each) each.tabIndex = -1;
    chosen = part;
    if (parts.length) (chosen ?? parts[0]).tabIndex = 0;
    pointAll(chosen);
  };

  root.show = ({ texts, largest, mark, decimals: given }) => {
    decimals = given ?? decimalsFor(largest);
    body.replaceChildren(...texts.flatMap(({ label, marked, pieces }) => [
      ...(label ? [make("div", marked ? "label marked" : "label", make("bdi", "", label))] : []),
      drawLine(pieces, largest, mark),
    ]));
    parts = all(".part", body);
    readout.replaceChildren();
    [chosen, pointed] = [];
    if (parts.length) parts[0].tabIndex = 0;
    root.point(-1);
    readout.hidden = !parts.length && idle === undefined;
  };

  body.onpointerover = ({ target }) => pointAll(target.closest(".part") ?? chosen);
  root.onpointerleave = () => pointAll(chosen);
  body.addEventListener("focusin", ({ target }) => target.shown && choose(target));
  body.onkeydown = (event) => {
    if (event.altKey || event.metaKey || event.ctrlKey) return; // Alt+Left is the browser's Back
    if (event.key === "Escape") return choose();
    const at = parts.indexOf(event.target);
    const right = event.target.matches(":dir(rtl)") ? -1 : 1;
    const last = parts.length - 1;
    const places = { ArrowRight: at + right, ArrowLeft: at - right, Home: 0, End: last };
    if (event.key === "Enter") readout.querySelector("a, button")?.click();
    else if (event.key in places) parts[places[event.key]]?.focus();
    else return;
    event.preventDefault();
  };
  root.show(content);
  return root;
}

// The macros of highlights.html leave their arguments where the element is to stand.
document.addEventListener("readystatechange", () => {
  for (const data of all("script[data-draw]")) {
    const draw = { highlighter, colourKey }[data.dataset.draw];
    data.replaceWith(draw(JSON.parse(data.textContent)));
  }
});
