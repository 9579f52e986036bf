// A table too wide for a phone becomes a list: each row a block, each cell under the name of its column.
(() => {
  const phone = matchMedia("screen and (max-width: 800px)");

  function fit(wrap) {
    const table = wrap.querySelector(".table");
    table.classList.remove("stacked");
    if (!phone.matches || wrap.scrollWidth <= wrap.clientWidth) return;
    const names = [...(table.tHead?.rows[0].cells ?? [])].map((cell) => (cell.querySelector(".sr-only") ? "" : cell.textContent));
    for (const row of table.querySelectorAll("tbody tr")) {
      for (const cell of row.cells) cell.dataset.column = names[cell.cellIndex] ?? "";
    }
    table.classList.add("stacked");
  }

  const fitAll = () => document.querySelectorAll(".table-wrap").forEach(fit);
  fitAll();
  addEventListener("resize", fitAll);
  document.addEventListener("toggle", fitAll, true);
  document.addEventListener("htmx:afterSettle", fitAll);
})();
