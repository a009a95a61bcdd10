// Draws each `.viewer` from the JSON inside it. Users' text enters only as text nodes.
(() => {
  const LABELS = {
    S: "clause", SBAR: "subordinate clause", SBARQ: "question", SQ: "yes-or-no question",
    SINV: "inverted clause", NP: "noun phrase", NML: "part of a noun phrase", VP: "verb phrase",
    PP: "prepositional phrase", ADJP: "adjective phrase", ADVP: "adverb phrase",
    QP: "quantity", PRN: "aside", PRT: "particle", INTJ: "interjection", FRAG: "fragment",
    CONJP: "conjunction", UCP: "unlike phrases, joined", WHNP: "wh- noun phrase",
    WHADVP: "wh- adverb phrase", WHADJP: "wh- adjective phrase", WHPP: "wh- prepositional phrase",
    X: "other",
  };
  // Longer texts get smaller type, and their tree is drawn only once it is opened.
  const SHORT = 60;

  const make = (tag, className, ...children) => {
    const element = document.createElement(tag);
    element.className = className;
    element.append(...children);
    return element;
  };
  const styled = (element, style) => (Object.assign(element.style, style), element);
  const hue = (value) => (value > 0 ? "0 114 178" : "213 94 0");
  // The power keeps words visible on a scale that whole sentences share.
  const shade = (share) => `rgb(${hue(share)} / ${0.62 * Math.abs(share) ** 0.75})`;
  const textOf = (panel, [first, stop]) => panel.pieces.slice(first, stop).join("");
  const oneLine = (panel, phrase) =>
    phrase.runs.map((run) => textOf(panel, run)).join(" … ").replace(/\s+/g, " ").trim() || "␣";
  const counted = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
  const meaningOf = (label) => (Object.hasOwn(LABELS, label) ? LABELS[label] : "");

  function drawViewer(root, number) {
    const view = JSON.parse(root.querySelector("script").textContent);
    const [main] = view.panels;
    const isAlone = root.closest(".explanation") !== null;
    const isShort = !view.answer && main.levels[0].length <= SHORT;
    const hasLevels = main.levels.length > 1;
    let explained = view.classes[view.target];

    const signed = (value) => {
      const digits = Math.abs(value).toFixed(explained.decimals);
      return (value < 0 && Number(digits) ? "−" : "+") + digits;
    };
    const phraseAt = (index, level, place) => {
      const [value, stderr, parts, interacts] = explained.panels[index].levels[level][place];
      return { ...view.panels[index].levels[level][place], value, stderr, parts, interacts };
    };
    const phrasesOf = (index, level) =>
      view.panels[index].levels[level].map((_, place) => ({ ...phraseAt(index, level, place), place }));

    function drawPhrase(phrase, content) {
      const element = make("span", phrase.interacts ? "phrase interacts" : "phrase", content);
      element.style.backgroundColor = shade(phrase.value / (explained.largest || 1));
      return Object.assign(element, { phrase });
    }

    // The readout follows the pointer, then the focus, so it never outlives its phrase.
    function drawReadout(panel, area) {
      const readout = make("p", "readout");
      let pointed;
      const show = (element) => {
        pointed?.classList.remove("pointed");
        pointed = [element, document.activeElement].find((each) => each?.phrase && area.contains(each));
        readout.classList.toggle("idle", !pointed);
        if (!pointed) return readout.replaceChildren(`Point at or tap a ${panel.unit} for its value, or use the arrow keys.`);
        pointed.classList.add("pointed");
        const { label, value, stderr, parts } = pointed.phrase;
        const characters = [...oneLine(panel, pointed.phrase)];
        const text = characters.length > 60 ? `${characters.slice(0, 59).join("")}…` : characters.join("");
        const kind = meaningOf(label) || (parts === null ? "" : label);
        readout.replaceChildren(
          make("strong", "", signed(value)),
          stderr ? ` ± ${stderr.toFixed(explained.decimals)}` : "",
          " for “", make("bdi", "", text), "”",
          kind ? ` (${kind})` : "",
          parts === null ? "" : `. Its parts sum to ${signed(parts)}.`,
        );
      };
      readout.setAttribute("aria-live", "polite");
      area.onpointerover = (event) => show(event.target);
      area.addEventListener("focusin", () => show());
      area.addEventListener("focusout", () => queueMicrotask(show));
      area.onpointerleave = readout.reset = () => show();
      return readout;
    }

    function drawLine(panel, phrases, [start, stop]) {
      const line = Object.assign(make("p", "line"), { dir: "auto" });
      const runs = phrases.flatMap((phrase) => phrase.runs.map((run) => ({ phrase, run })));
      let written = start;
      for (const { phrase, run } of runs.sort((a, b) => a.run[0] - b.run[0])) {
        // Several tokens can share one character, which is written once.
        const element = drawPhrase(phrase, textOf(panel, [Math.max(written, run[0]), run[1]]));
        element.tabIndex = -1;
        line.append(textOf(panel, [written, run[0]]), element);
        written = Math.max(written, run[1]);
      }
      line.append(textOf(panel, [written, stop]));
      return line;
    }

    // A text is one stop for the Tab key, however long. The arrow keys move within it.
    function walkByKeys(texts) {
      const all = () => [...texts.querySelectorAll(".phrase")];
      texts.onclick = (event) => event.target.phrase && event.target.focus();
      texts.addEventListener("focusin", ({ target }) => {
        if (target.phrase) for (const each of all()) each.tabIndex = each === target ? 0 : -1;
      });
      texts.onkeydown = (event) => {
        const phrases = all();
        const at = phrases.indexOf(event.target);
        const right = event.target.matches(":dir(rtl)") ? -1 : 1;
        const to = { ArrowRight: at + right, ArrowLeft: at - right, Home: 0, End: phrases.length - 1 };
        if (!(event.key in to)) return;
        event.preventDefault();
        phrases[to[event.key]]?.focus();
      };
    }

    function drawPanel(panel, index) {
      const texts = make("div", isShort ? "texts short" : "texts");
      const readout = drawReadout(panel, texts);
      const sides = make("div", "sides");
      const card = make("div", "card", texts, readout);
      const calls = make("span", "note", ` ${counted(panel.calls, "model call")}`);
      const parts = isAlone ? [card, colours, sides] : [make("strong", "", panel.name), calls, card, sides];
      walkByKeys(texts);

      function showLevel(level) {
        const phrases = phrasesOf(index, level);
        texts.replaceChildren();
        panel.texts.forEach((extent, field) => {
          if (view.answer) texts.append(make("div", "field", "Context"));
          if (panel.texts.length > 1) texts.append(make("div", "field", field ? "Second text" : "First text"));
          texts.append(drawLine(panel, phrases.filter((phrase) => phrase.field === field), extent));
        });
        texts.querySelector(".phrase").tabIndex = 0;
        readout.reset();
      }

      function goTo(level, place) {
        if (index === 0) setLevel(level);
        else showLevel(level);
        [...texts.querySelectorAll(".phrase")].find((each) => each.phrase.place === place).focus();
      }

      function showClass() {
        const found = explained.panels[index].top;
        const longest = Math.max(...found.flat().map((at) => Math.abs(phraseAt(index, ...at).value)));
        const drawRow = (at) => {
          const phrase = phraseAt(index, ...at);
          const width = `${(100 * Math.abs(phrase.value)) / longest}%`;
          const bar = styled(make("i", ""), { width, background: `rgb(${hue(phrase.value)} / .8)` });
          const name = make("span", "named", make("bdi", "", oneLine(panel, phrase)));
          if (panel.levels.length > 1) name.append(make("small", "", `level ${at[0]}`));
          const row = make("button", "top", name, bar, make("span", "number", signed(phrase.value)));
          return Object.assign(row, { type: "button", onclick: () => goTo(...at) });
        };
        sides.replaceChildren(...found.map((top, side) => {
          const rows = top.length ? top.map(drawRow) : [make("p", "note", "Nothing of note.")];
          return make("div", "", make("h3", "", explained.sides[side]), ...rows);
        }));
      }
      return { element: make("div", "panel", ...parts), showLevel, showClass, goTo };
    }

    // A row for each level, with the words at the bottom. A phrase spans its pieces' columns.
    function drawTree() {
      tree.replaceChildren();
      if (!treeBox.open) return;
      tree.dir = root.querySelector(".line").matches(":dir(rtl)") ? "rtl" : "ltr";
      main.levels.forEach((_, level) => {
        const row = main.levels.length - level;
        tree.append(styled(make("span", "level", `${level}`), { gridArea: `${row} / 1` }));
        for (const phrase of phrasesOf(0, level)) {
          for (const run of phrase.runs) {
            const joined = phrase.parts === null ? "" : `${phrase.label} ${signed(phrase.value)}`;
            const cell = drawPhrase(phrase, level ? joined : textOf(main, run));
            cell.dir = level ? "ltr" : "auto";
            cell.title = `${signed(phrase.value)} for “${oneLine(main, phrase)}”`;
            cell.onclick = () => panels[0].goTo(level, phrase.place);
            tree.append(styled(cell, { gridArea: `${row} / ${run[0] + 2} / auto / ${run[1] + 2}` }));
          }
        }
      });
      markLevel();
    }

    function markLevel() {
      tree.querySelectorAll(".level").forEach((heading, level) => {
        heading.classList.toggle("current", level === slider.valueAsNumber);
      });
    }

    function drawKey() {
      const values = explained.panels.flatMap((panel) => panel.levels.flat());
      const joined = main.levels.flatMap((_, level) => phrasesOf(0, level)).filter((each) => each.parts !== null);
      const labels = [...new Set(joined.map((phrase) => phrase.label))].filter(meaningOf).sort();
      const entries = [
        ["Value", explained.meaning],
        ...view.panels.map(({ name }, index) => [isAlone ? "Sum" : name, explained.panels[index].balance]),
        hasLevels && ["Level", "Each level joins parts of the one below into longer phrases, and values each as a whole. All levels share one colour scale."],
        values.some((each) => each[1]) && ["±", "The standard error of a value that was estimated from a sample. More model calls make it smaller."],
        values.some((each) => each[3]) && [make("span", "interacts", "Dashes"), "The phrase’s value clearly differs from the sum of its parts: its words act together."],
        labels.length && ["Labels", `${labels.map((label) => `${label}: ${LABELS[label]}`).join("; ")}.`],
        isAlone && ["Cost", `${counted(main.calls, "model call")}.`],
      ];
      key.replaceChildren(...entries.filter(Boolean).flatMap(([term, text]) => [make("dt", "", term), make("dd", "", text)]));
    }

    function setLevel(level) {
      const count = main.levels[level].length;
      slider.value = level;
      position.textContent = `${level} of ${slider.max}: ${counted(count, "part")}`;
      view.panels.forEach((panel, index) => {
        // Another explainer may have another tree: take its level of the nearest size.
        const distances = panel.levels.map((phrases) => Math.abs(phrases.length - count));
        panels[index].showLevel(index ? distances.indexOf(Math.min(...distances)) : level);
      });
      markLevel();
    }

    function setClass(chosen) {
      explained = chosen;
      const stops = [-1, -0.5, -0.2, 0, 0.2, 0.5, 1].map((share) => `${shade(share)} ${50 + 50 * share}%`);
      const ramp = styled(make("i", ""), { background: `linear-gradient(to right, ${stops})` });
      colours.replaceChildren(signed(-explained.largest), ramp, signed(explained.largest));
      likelihood.textContent = explained.likelihood;
      for (const each of root.querySelectorAll(".choice")) each.ariaPressed = each.explains === explained;
      panels.forEach((panel) => panel.showClass());
      setLevel(slider.valueAsNumber);
      drawTree();
      drawKey();
    }

    function drawSwitch() {
      const options = view.classes.map((each) => {
        const input = Object.assign(make("input", ""), { type: "radio", name: `class-${number}` });
        Object.assign(input, { checked: each === explained, onchange: () => setClass(each) });
        return make("label", "", input, make("bdi", "", each.name), " ", make("small", "", each.probability));
      });
      const group = make("div", "switch", make("span", "caption", "Explain"), ...options);
      return Object.assign(group, { role: "radiogroup", ariaLabel: "The class to explain" });
    }

    // The question and the answer. Each sentence of a longer answer is a button for its class.
    function drawAnswer({ question, pieces }) {
      const choice = (content, index) => {
        const element = Object.assign(make("span", "choice", content), { role: "button", tabIndex: 0 });
        element.explains = view.classes[index];
        element.onclick = () => choose(element.explains);
        element.onkeydown = (event) => {
          if (![" ", "Enter"].includes(event.key)) return;
          event.preventDefault();
          element.click();
        };
        return element;
      };
      const line = (...content) => Object.assign(make("p", "said", ...content), { dir: "auto" });
      const written = pieces.map((piece, place) => (place % 2 ? choice(piece, (place + 1) / 2) : piece));
      const hint = make("p", "note", "Choose a sentence to see its sources, or ", choice("the whole answer", 0), ".");
      return make(
        "div", "answer",
        make("div", "field", "Question"), line(question),
        make("div", "field", "Answer"), line(...written),
        pieces.length > 1 ? hint : "", likelihood,
      );
    }

    // In a long context, the strongest source is brought into view.
    function choose(chosen) {
      setClass(chosen);
      const texts = root.querySelector(".texts");
      const strongest = [...texts.querySelectorAll(".phrase")].reduce((a, b) => (b.phrase.value > a.phrase.value ? b : a));
      const below = strongest.getBoundingClientRect().top - texts.getBoundingClientRect().top;
      if (below < 0 || below + strongest.offsetHeight > texts.clientHeight) texts.scrollTop += below - texts.clientHeight / 3;
    }

    const likelihood = Object.assign(make("p", "likelihood"), { ariaLive: "polite" });
    const [colours, tree, key] = [make("p", "colours"), make("div", "tree"), make("dl", "terms")];
    const treeBox = make("details", "", make("summary", "", isAlone ? "All levels at once" : `${main.name}’s levels`), make("div", "scroll", tree));
    const keyBox = make("details", "", make("summary", "", "How to read this"), key);
    const slider = Object.assign(make("input", ""), { type: "range", max: main.levels.length - 1 });
    const [position, controls] = [make("output", ""), make("div", "controls")];
    const panels = view.panels.map(drawPanel);

    // It opens at the level of the strongest top phrase.
    const strength = (at) => Math.abs(phraseAt(0, ...at).value);
    slider.value = explained.panels[0].top.flat().sort((a, b) => strength(b) - strength(a))[0]?.[0] ?? 0;
    slider.oninput = () => setLevel(slider.valueAsNumber);
    Object.assign(treeBox, { open: hasLevels && isShort, ontoggle: () => tree.firstChild || drawTree() });
    keyBox.open = isAlone && !window.frameElement;
    if (view.classes.length > 1 && !view.answer) controls.append(drawSwitch());
    if (hasLevels) controls.append(make("label", "slider", make("span", "caption", "Level"), slider, position));
    if (!isAlone) root.append(make("p", "prediction", view.prediction));
    root.append(...view.notes.map((note) => make("p", "warning", note)), controls);
    const beside = view.answer ? [drawAnswer(view.answer)] : [];
    root.append(make("div", view.answer ? "panels traced" : "panels", ...beside, ...panels.map((panel) => panel.element)));
    root.append(isAlone ? "" : colours, hasLevels ? treeBox : "", keyBox);
    (view.answer ? choose : setClass)(explained);
  }

  document.querySelectorAll(".viewer").forEach(drawViewer);
})();
