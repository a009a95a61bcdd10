// Each comparison shows the mosaic and the methods that the address names.
for (const comparison of document.querySelectorAll(".comparison")) {
  const [mosaic, methods] = ["radio", "checkbox"].map(
    (type) => comparison.querySelector(`[type=${type}]`).dataset.choice,
  );
  viewer.address.watch([mosaic, methods], (chosen) => {
    for (const box of comparison.querySelectorAll("[data-mosaic]")) {
      box.hidden = box.dataset.mosaic !== chosen[mosaic];
    }
    for (const view of comparison.querySelectorAll("[data-method]")) {
      view.hidden = !chosen[methods].split(",").includes(view.dataset.method);
    }
  });
}
