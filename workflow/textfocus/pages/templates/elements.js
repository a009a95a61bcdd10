// Making elements, and fitting wide ones to a narrow screen.

// `properties` is a class name or an object. Strings become text nodes, so users' text stays text.
function make(tag, properties = "", ...children) {
  const element = document.createElement(tag);
  if (typeof properties !== "string") Object.assign(element, properties);
  else if (properties) element.className = properties;
  element.append(...children.filter((child) => child || child === 0));
  return element;
}

const all = (selector, within = document) => [...within.querySelectorAll(selector)];

// Each cell learns its column's heading, which it shows once the table is a list of its rows.
function labelCells(table) {
  const headings = all("thead th", table).map((cell) => cell.textContent.trim());
  for (const row of all("tbody tr", table)) {
    let column = 0;
    for (const cell of row.cells) {
      cell.dataset.label ??= headings[column] ?? "";
      column += cell.colSpan;
    }
  }
}

// A table that is too wide becomes a list. Anything else says that it scrolls, and takes the keys.
function fit(box) {
  const isTooWide = () => box.scrollWidth > box.clientWidth + 1;
  const table = box.querySelector(":scope > table");
  table?.classList.remove("stacked");
  table?.classList.toggle("stacked", isTooWide());
  if (box.classList.toggle("overflows", isTooWide())) box.tabIndex = 0;
  else box.removeAttribute("tabindex");
}

// After the page's own scripts, which may add boxes as the document is read.
addEventListener("DOMContentLoaded", () => {
  const observer = new ResizeObserver((entries) => {
    const boxes = new Set(entries.map((entry) => entry.target.closest(".scroll")));
    requestAnimationFrame(() => boxes.forEach(fit));
  });
  all(".scroll > table").forEach(labelCells);
  all(".scroll").forEach(fit);
  all(".scroll, .scroll > *").forEach((element) => observer.observe(element));
});
