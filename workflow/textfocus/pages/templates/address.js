// The reader's choices live in the address, as in `#rows&word=good&class=positive`, so that Back,
// reload and sharing work. The part before the first & names the element that is scrolled to.
//
// A control joins by `data-choice="name"`. It may be an input, a select, a <details>, or a set of
// radios or of checkboxes. Pages draw from `address.watch` alone, so they agree with the controls.

// Within a notebook's frame the history is the notebook's, so the choices are only remembered.
const isFramed = window !== window.top;
const VISITED = "visited"; // the state of a step in the history that this page has shown
const watchers = [];
let [section, choices] = parseAddress(location.hash);
let beingAdjusted = null; // the text box or slider whose further input adds no step to the history

// A choice without an equals sign has the value null, which stands for its default.
function parseAddress(hash) {
  const decode = (text) => new URLSearchParams(`_=${text}`).get("_"); // which never throws
  const [first, ...rest] = hash.slice(1).split("&");
  const entries = rest.map((setting) => {
    const [name, ...value] = setting.split("=");
    return [decode(name), value.length ? decode(value.join("=")) : null];
  });
  return [decode(first), new Map(entries)];
}

function link(target, wanted = {}) {
  const settings = Object.entries(wanted).map(([name, value]) =>
    value === null ? name : `${name}=${encodeURIComponent(value).replaceAll("%2C", ",")}`);
  return `#${[encodeURIComponent(target), ...settings].join("&")}`;
}

const controlsOf = (name) => all(`[data-choice="${CSS.escape(name)}"]`);
const isTicked = (control) => ["radio", "checkbox"].includes(control.type);

function valueOf(controls) {
  const [first] = controls;
  if (first.matches("details")) return first.open ? "open" : "closed";
  if (!isTicked(first)) return first.value;
  return controls.filter((each) => each.checked).map((each) => each.value).join(",");
}

function defaultOf(controls) {
  const [first] = controls;
  if (first.matches("details")) return (first.dataset.default ??= valueOf(controls));
  if (first.matches("select")) return (first.querySelector("[selected]") ?? first[0])?.value ?? "";
  if (!isTicked(first)) return first.defaultValue;
  return controls.filter((each) => each.defaultChecked).map((each) => each.value).join(",");
}

// An address may be old or mistyped. A value that the control does not offer counts as none.
function showChoice(name) {
  const controls = controlsOf(name);
  const [first] = controls;
  const options = first.type === "radio" ? controls : first.options && [...first.options];
  const usual = defaultOf(controls);
  const given = choices.get(name) ?? usual;
  const value = options && !options.some((each) => each.value === given) ? usual : given;
  for (const control of controls) {
    if (control.matches("details")) control.open = value === "open";
    else if (control.type === "radio") control.checked = control.value === value;
    else if (isTicked(control)) control.checked = value.split(",").includes(control.value);
    else if (control.value !== value) control.value = value;
  }
}

function choice(name) {
  const controls = controlsOf(name);
  if (!controls.length) return choices.get(name) ?? "";
  showChoice(name);
  return valueOf(controls);
}

function tell(watcher) {
  const values = Object.fromEntries(watcher.names.map((name) => [name, choice(name)]));
  if (watcher.told === JSON.stringify(values)) return;
  watcher.told = JSON.stringify(values);
  watcher.draw(values);
}

function showChoices() {
  new Set(all("[data-choice]").map((control) => control.dataset.choice)).forEach(showChoice);
  watchers.forEach(tell);
}

function showSection() {
  const target = document.getElementById(section);
  if (!target) return;
  for (let box = target; (box = box.closest("details")); box = box.parentElement) box.open = true;
  if (target.tabIndex < 0) target.tabIndex = -1;
  // A word or a sentence that is on the screen already does not move the page.
  target.scrollIntoView({ block: target.matches("span, p") ? "nearest" : "start" });
  target.focus({ preventScroll: true });
}

const address = {
  link,

  // Calls `draw` with the choices of these names: now, and whenever one of them changes.
  watch(names, draw) {
    watchers.push({ names, draw });
    tell(watchers.at(-1));
  },

  // Makes choices. With `replace`, Back skips this step.
  set(wanted, { replace = false } = {}) {
    for (const [name, value] of Object.entries(wanted)) {
      const controls = controlsOf(name);
      const usual = controls.length ? defaultOf(controls) : "";
      if (value === null || String(value) === usual) choices.delete(name);
      else choices.set(name, String(value));
    }
    beingAdjusted = null;
    showChoices();
    const hash = link(section, Object.fromEntries(choices));
    if (isFramed || hash === (location.hash || "#")) return;
    history[replace ? "replaceState" : "pushState"](VISITED, "", hash);
  },
};

addEventListener("input", ({ target }) => {
  const name = target.dataset?.choice;
  if (!name) return;
  const value = isTicked(target) ? valueOf(controlsOf(name)) : target.value;
  address.set({ [name]: value }, { replace: target === beingAdjusted });
  if (target.matches("input") && !isTicked(target)) beingAdjusted = target;
});
addEventListener("change", () => (beingAdjusted = null));

// The event comes late, so several boxes may have been opened by then.
function noteToggles() {
  const changed = all("details[data-choice]")
    .map((box) => [box.dataset.choice, valueOf([box]), defaultOf([box])])
    .filter(([name, value, usual]) => value !== (choices.get(name) ?? usual));
  if (changed.length) address.set(Object.fromEntries(changed), { replace: true });
}

// A link within the page keeps the choices that it does not name.
addEventListener("click", (event) => {
  const hash = event.target.closest?.('a[href^="#"]')?.getAttribute("href");
  if (!hash || event.defaultPrevented || event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  const [target, wanted] = parseAddress(hash);
  section = target || section;
  address.set(Object.fromEntries(wanted));
  if (target) showSection();
});

// Back, Forward and reload bring their own scroll position. A shared address has none.
function arrive() {
  if (isFramed || history.state === VISITED) return;
  history.replaceState(VISITED, "");
  showSection();
}

addEventListener("popstate", () => {
  [section, choices] = parseAddress(location.hash);
  beingAdjusted = null;
  showChoices();
  arrive();
});
addEventListener("DOMContentLoaded", () => {
  // Otherwise the browser would put its own memory of the controls over the address.
  all("input[data-choice], select[data-choice]").forEach((each) => (each.autocomplete = "off"));
  showChoices();
  // Only now: a box that the HTML opens has this event too, which would overrule the address.
  addEventListener("toggle", noteToggles, { capture: true });
});
addEventListener("load", arrive);
