{
  const all = (selector, within = document) => [...within.querySelectorAll(selector)];

  for (const comparison of all(".comparison")) {
    const [boxes, views] = [all("input", comparison), all(".view", comparison)];
    const show = () => views.forEach((view, index) => (view.hidden = !boxes[index].checked));
    comparison.addEventListener("change", show);
    show();
  }

  // Pointing at a token reads its value under every method that is set beside this one.
  for (const view of all(".view")) {
    const [mosaic, tokens] = [view.querySelector(".mosaic"), all(".token", view)];
    const beside = view.closest(".comparison") ? all(".view", view.parentElement) : [view];
    const current = () => tokens.findIndex((token) => token.classList.contains("pointed"));
    const point = (index) => {
      for (const other of beside) {
        const token = all(".token", other)[index];
        other.querySelector(".pointed")?.classList.remove("pointed");
        token.classList.add("pointed");
        other.querySelector("output").textContent = `“${token.textContent.trim()}” ${token.dataset.value}`;
      }
    };
    for (const event of ["pointerover", "click"]) {
      mosaic.addEventListener(event, ({ target }) => tokens.includes(target) && point(tokens.indexOf(target)));
    }
    mosaic.addEventListener("focus", () => current() < 0 && point(0));
    mosaic.addEventListener("keydown", (event) => {
      const last = tokens.length - 1;
      const index = { ArrowRight: current() + 1, ArrowLeft: current() - 1, Home: 0, End: last }[event.key];
      if (index === undefined || event.altKey || event.metaKey) return;
      event.preventDefault();
      point(Math.max(0, Math.min(last, index)));
      tokens[current()].scrollIntoView({ block: "nearest" });
    });
  }

  for (const chart of all(".chart")) {
    const mark = () => chart.classList.toggle("wide", chart.scrollWidth > chart.clientWidth);
    new ResizeObserver(() => requestAnimationFrame(mark)).observe(chart);
  }

  for (const table of all(".scroll > table")) {
    const headings = all("thead th", table).map((cell) => cell.textContent);
    for (const row of all("tbody tr", table)) {
      let column = 0;
      for (const cell of row.cells) {
        cell.dataset.label = headings[column];
        column += cell.colSpan;
      }
    }
    const fit = () => {
      table.classList.remove("stacked");
      table.classList.toggle("stacked", table.offsetWidth > table.parentElement.clientWidth + 1);
    };
    addEventListener("resize", fit);
    table.closest("details")?.addEventListener("toggle", fit);
    fit();
  }
}
