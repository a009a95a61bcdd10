// Draws each `.viewer` from the JSON inside it. Users' text enters only as text nodes.
(() => {
  const make = (tag, className, ...children) => {
    const element = document.createElement(tag);
    element.className = className;
    element.append(...children);
    return element;
  };
  const signed = (value) => (value < 0 ? "−" : "+") + Math.abs(value).toFixed(3);
  const textOf = (panel, [first, stop]) => panel.pieces.slice(first, stop).join("");
  const largestOf = (level) => Math.max(...level.map((phrase) => Math.abs(phrase.value))) || 1;

  function describe(panel, phrase) {
    const text = phrase.runs.map((run) => textOf(panel, run)).join(" … ");
    const short = text.length > 70 ? `${text.slice(0, 69)}…` : text;
    const label = phrase.label ? ` (${phrase.label})` : "";
    const error = phrase.stderr ? ` ± ${phrase.stderr.toFixed(3)}` : "";
    const parts = phrase.parts === null ? "" : `. Its parts sum to ${signed(phrase.parts)}`;
    return `“${short}”${label}: ${signed(phrase.value)}${error}${parts}`;
  }

  function drawPhrase(panel, phrase, largest, content, readout) {
    const element = make("span", phrase.interacts ? "phrase interacts" : "phrase", content);
    const colour = phrase.value > 0 ? "0 114 178" : "213 94 0";
    element.style.backgroundColor = `rgb(${colour} / ${(0.65 * Math.abs(phrase.value)) / largest})`;
    element.title = describe(panel, phrase);
    element.onmouseenter = element.onfocus = () => (readout.textContent = element.title);
    return element;
  }

  function drawLevel(panel, level, readout) {
    const largest = largestOf(level);
    const runs = level.flatMap((phrase) => phrase.runs.map((run) => ({ phrase, run })));
    let written = 0;
    return runs
      .sort((a, b) => a.run[0] - b.run[0])
      .flatMap(({ phrase, run }) => {
        const gap = textOf(panel, [written, run[0]]);
        const element = drawPhrase(panel, phrase, largest, textOf(panel, run), readout);
        element.tabIndex = 0;
        written = run[1];
        return [gap, element];
      });
  }

  // One row for each level, sentences at the top. A phrase spans the columns of its words.
  function drawTree(panel, readout) {
    const tree = make("div", "tree");
    panel.levels.forEach((level, number) => {
      const row = panel.levels.length - number;
      const largest = largestOf(level);
      const heading = make("span", "level", `${number}`);
      heading.style.gridArea = `${row} / 1`;
      tree.append(heading);
      for (const phrase of level) {
        for (const run of phrase.runs) {
          const isNew = phrase.parts !== null;
          const content = number === 0 ? textOf(panel, run) : isNew ? phrase.label : "";
          const cell = drawPhrase(panel, phrase, largest, content, readout);
          cell.style.gridArea = `${row} / ${run[0] + 2} / auto / ${run[1] + 2}`;
          tree.append(cell);
        }
      }
    });
    return tree;
  }

  function drawViewer(root) {
    const { predicted, target, cut, panels } = JSON.parse(root.querySelector("script").textContent);
    const [main] = panels;
    const readout = make("p", "readout", "Point at a phrase for its value.");
    const slider = Object.assign(make("input", ""), { type: "range", max: main.levels.length - 1 });
    const caption = make("span", "note");
    const lines = panels.map(() => make("p", "line"));
    const tree = drawTree(main, readout);

    slider.oninput = () => {
      const number = slider.valueAsNumber;
      const groups = main.levels[number].length;
      caption.textContent = `${number} of ${slider.max}: ${groups} group${groups > 1 ? "s" : ""}`;
      tree.querySelectorAll(".level").forEach((heading, index) => {
        heading.classList.toggle("current", index === number);
      });
      panels.forEach((panel, index) => {
        // Another explainer may have another tree: take its level of the nearest size.
        const distance = (level) => Math.abs(level.length - groups);
        const level = panel.levels.reduce((a, b) => (distance(b) < distance(a) ? b : a));
        lines[index].replaceChildren(...drawLevel(panel, level, readout));
      });
    };
    slider.value = Math.min(1, Math.max(0, slider.max - 1));
    slider.oninput();

    const strong = (text) => make("strong", "", text);
    const classes = ["The model predicts ", strong(predicted), ". Explained: ", strong(target), "."];
    if (cut) classes.push(" ", strong(`The text was cut: ${cut} characters are left out.`));
    const sections = panels.map((panel, index) => {
      const range = `${panel.outputKind} from ${signed(panel.baseline)} to ${signed(panel.output)}`;
      const facts = make("div", "note", `${range}, ${panel.calls} model calls`);
      return make("div", "panel", strong(panel.name), facts, lines[index]);
    });
    root.append(
      make("p", "classes", ...classes),
      make("label", "slider", "Level", slider, caption),
      make("div", "panels", ...sections),
      readout,
      make("div", "scroll", tree),
    );
  }

  document.querySelectorAll(".viewer").forEach(drawViewer);
})();
