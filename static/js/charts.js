// Draws each element that has `data-figure`, from the JSON that the attribute names.
(() => {
  "use strict";

  const CONFIG = { displayModeBar: false, responsive: true, doubleClick: false, showTips: false };
  const CSS_VARIABLE = /^var\(--[a-z0-9-]+\)$/;
  const LOCAL_PATH = /^\/(?![/\\])/;

  // Plotly cannot read CSS variables. An element's computed colour is in a form that it can.
  function colourOf(variable, element) {
    element.style.color = variable;
    const colour = getComputedStyle(element).color;
    element.style.color = "";
    return colour;
  }

  function themedFigure(element) {
    const source = document.getElementById(element.dataset.figure).textContent;
    return JSON.parse(source, (_key, value) =>
      typeof value === "string" && CSS_VARIABLE.test(value) ? colourOf(value, element) : value,
    );
  }

  function openRows(event) {
    const [point] = event.points;
    const address = point.customdata ?? point.data.meta?.[point.y]; // a heat map has one address for each row
    if (typeof address === "string" && LOCAL_PATH.test(address)) window.location.assign(address);
  }

  async function draw(element) {
    const { data, layout } = themedFigure(element);
    layout.font.family = getComputedStyle(element).fontFamily;
    await Plotly.react(element, data, layout, CONFIG);
    if (!("drawn" in element.dataset)) element.on("plotly_click", openRows);
    element.dataset.drawn = "";
  }

  // A chart in a closed fold has no width to draw in, so it waits until the fold opens.
  function drawAll(selector) {
    for (const element of document.querySelectorAll(selector)) if (!element.closest("details:not([open])")) draw(element);
  }

  drawAll("[data-figure]");
  document.addEventListener("toggle", () => drawAll("details [data-figure]"), true);
  document.addEventListener("htmx:afterSettle", () => drawAll("[data-figure]:not([data-drawn])"));
  document.addEventListener("themechange", () => drawAll("[data-figure]"));
})();
