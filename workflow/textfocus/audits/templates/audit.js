"use strict";
const ROWS_AT_ONCE = 25;
const POSITIVE = "0 114 178", NEGATIVE = "213 94 0";
const [form, list, count, more] = ["filters", "list", "count", "more"].map(id => document.getElementById(id));
const records = JSON.parse(document.getElementById("records").textContent);
let matching = [];

// A text is a gap, a word and its value, again and again, and a last gap.
const wordsOf = pieces => pieces.filter((_, index) => index % 3 === 1).map(word => word.toLowerCase());
const spaced = words => `\n ${words.join(" ")} \n`;
for (const record of records) {
  record.plain = record.texts.map(pieces => pieces.filter((_, index) => index % 3 !== 2).join("")).join("\n").toLowerCase();
  record.words = record.texts.map(pieces => spaced(wordsOf(pieces))).join("");
}

function element(tag, className, text = "") {
  // A bidirectional override would reorder the text around it.
  const textContent = text.replace(/[\u202a-\u202e\u2066-\u2069]/g, mark => `\\u${mark.charCodeAt(0).toString(16)}`);
  return Object.assign(document.createElement(tag), { className, textContent });
}

const signed = value => (value < 0 ? "−" : "+") + Math.abs(value);
const wantedWord = () => form.elements.word.value.trim().toLowerCase();

function isShown(record, show) {
  const kinds = { "": true, mistakes: record.rather_than, check: record.check, windows: record.windows > 1, errors: record.error };
  if (show in kinds) return kinds[show];
  const [predicted, truth] = JSON.parse(show);
  return record.class === predicted && record.rather_than === truth;
}

function filter() {
  const fields = form.elements, search = fields.search.value.trim().toLowerCase(), word = wantedWord();
  const line = /^#\d+$/.test(search) ? Number(search.slice(1)) : null;
  matching = records.filter(record =>
    (line === null ? record.plain.includes(search) : record.line === line)
    && (!word || record.words.includes(` ${word} `))
    && (!fields.class.value || record.class === fields.class.value)
    && isShown(record, fields.show.value));
  const lines = new Set(matching.map(record => record.line)).size;
  const where = document.getElementById("selection") ? " on this page" : "";
  count.textContent = `${lines.toLocaleString("en")} row${lines === 1 ? "" : "s"}${where}`;
  list.replaceChildren();
  showMore();
}

function showMore() {
  const shown = list.childElementCount;
  list.append(...matching.slice(shown, shown + ROWS_AT_ONCE).map(rowOf));
  more.hidden = list.childElementCount === matching.length;
}

function headOf(record) {
  const head = element("div", "note", `Row ${record.line}`);
  const add = (text, className = "") => head.append(" · ", element("bdi", className, text));
  if (record.error) add(`not explained: ${record.error}`, "wrong");
  else {
    const figure = "probability" in record ? `${(100 * record.probability).toFixed(1)}%` : `score ${record.output}`;
    if (record.predicted === record.class) add(`predicted ${record.class}, ${figure}`);
    else add(`predicted ${record.predicted} · explained: ${record.class}, ${figure}`);
  }
  if ("label" in record) add(`label ${record.label}`);
  if (record.rather_than) add("mistake", "tag wrong");
  if (record.windows > 1) add(`${record.windows} windows`, "tag");
  return head;
}

function textOf(pieces, largest) {
  const text = Object.assign(element("div", "text"), { dir: "auto" });
  const words = wordsOf(pieces), wanted = wantedWord();
  const isFound = place => words[place] === wanted || [place - 1, place].some(first => `${words[first]} ${words[first + 1]}` === wanted);
  words.forEach((word, place) => {
    const [gap, typed, value] = pieces.slice(3 * place, 3 * place + 3);
    const token = element("span", isFound(place) ? "token found" : "token", typed);
    token.style.background = `rgb(${value > 0 ? POSITIVE : NEGATIVE} / ${0.65 * Math.abs(value) / (largest || 1)})`;
    Object.assign(token, { tabIndex: place ? -1 : 0, role: "button" });
    Object.assign(token.dataset, { word, value });
    text.append(element("span", "", gap), token);
  });
  text.append(element("span", "", pieces.at(-1)));
  return text;
}

function rowOf(record) {
  const row = element("article", "row");
  const valued = record.texts.flatMap(pieces => pieces.flatMap((value, index) => index % 3 === 2 ? [[pieces[index - 1], value]] : []));
  const largest = Math.max(0, ...valued.map(([, value]) => Math.abs(value)));
  const top = valued.filter(([, value]) => value > 0).sort((a, b) => b[1] - a[1]).slice(0, 3);
  const readout = element("div", "note readout", top.map(([word, value]) => `${word} ${signed(value)}`).join(" · "));
  readout.dataset.idle = readout.textContent;
  row.append(headOf(record), ...record.texts.map(pieces => textOf(pieces, largest)), readout);
  return row;
}

function readOut(event) {
  if (!event.target.matches(".token")) return;
  const readout = event.target.closest(".row").lastChild, isLeft = event.type.endsWith("out");
  readout.textContent = isLeft ? readout.dataset.idle : `${event.target.textContent} ${signed(Number(event.target.dataset.value))}`;
}

function choose({ word = "", show = "", line, class: name = "" }) {
  const values = { word, show, class: name, search: line ? `#${line}` : "" };
  for (const [key, value] of Object.entries(values)) form.elements[key].value = value;
  filter();
  form.scrollIntoView();
  count.focus({ preventScroll: true });
}

document.addEventListener("click", event => {
  const chosen = event.target.closest(".link, .token");
  // Selecting text to copy it is no choice of a word.
  if (chosen && (chosen.matches(".link") || getSelection().isCollapsed)) choose(chosen.dataset);
});
list.addEventListener("keydown", event => {
  if (!event.target.matches(".token")) return;
  const tokens = [...event.target.parentNode.querySelectorAll(".token")], place = tokens.indexOf(event.target);
  const next = tokens[{ ArrowLeft: place - 1, ArrowRight: place + 1, Home: 0, End: tokens.length - 1 }[event.key]];
  if (next) {
    [event.target.tabIndex, next.tabIndex] = [-1, 0];
    next.focus();
  } else if (event.key === "Enter" || event.key === " ") choose(event.target.dataset);
  else return;
  event.preventDefault();
});
for (const type of ["mouseover", "mouseout", "focusin", "focusout"]) list.addEventListener(type, readOut);
form.addEventListener("input", filter);
form.addEventListener("submit", event => event.preventDefault());
form.addEventListener("reset", event => { event.preventDefault(); choose({}); });
more.addEventListener("click", () => {
  const shown = list.childElementCount;
  showMore();
  list.children[shown].querySelector(".token")?.focus();
});
filter();
