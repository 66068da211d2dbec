// Figures open at full size, and a table of prose that does not fit becomes a list of labelled rows.
function enlarge(image) {
  const dialog = Object.assign(document.createElement("dialog"), { className: "enlarged" });
  dialog.append(
    Object.assign(document.createElement("button"), { textContent: "Close", className: "btn btn-secondary" }),
    Object.assign(new Image(), { src: image.src, alt: image.alt }),
  );
  dialog.addEventListener("click", () => dialog.close());
  dialog.addEventListener("close", () => dialog.remove());
  document.body.appendChild(dialog).showModal();
}

function stackIfWide(table) {
  const labels = [...table.querySelectorAll("thead th")].map((head) => head.textContent.trim());
  for (const cell of table.querySelectorAll("td")) cell.dataset.label = labels[cell.cellIndex] ?? "";
  table.classList.remove("stacked");
  table.classList.toggle("stacked", table.scrollWidth > table.parentElement.clientWidth + 1);
}

// The theme leaves its Contents open over the section that was chosen.
document.addEventListener("click", (event) => event.target.closest("dialog a[href^='#']")?.closest("dialog").close());

window.addEventListener("load", async () => {
  for (const image of document.querySelectorAll(".bd-article img")) {
    image.tabIndex = 0;
    image.addEventListener("click", (event) => (event.preventDefault(), enlarge(image)));
    image.addEventListener("keyup", (event) => event.key === "Enter" && enlarge(image));
  }
  const fit = () => document.querySelectorAll(".bd-article table.table").forEach(stackIfWide);
  let width = window.innerWidth; // a phone also resizes in height, as it scrolls
  window.addEventListener("resize", () => width !== window.innerWidth && ((width = window.innerWidth), fit()));
  await window.MathJax?.startup?.promise;
  fit();
  document.querySelector(":target")?.scrollIntoView(); // the maths and the tables have moved it
});
