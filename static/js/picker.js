// A .picker is a field that narrows a list of submit buttons. Arrows only move: Enter or a click chooses.
(() => {
  const fieldOf = (event) => event.target.closest(".picker > [role=combobox]");
  const options = (field) => [...field.form.querySelectorAll("[role=option]")];
  const marked = (field) => field.form.querySelector("[aria-selected=true]");

  function mark(field, chosen) {
    for (const option of options(field)) option.setAttribute("aria-selected", option === chosen);
    field.setAttribute("aria-activedescendant", chosen?.id ?? "");
    chosen?.scrollIntoView({ block: "nearest" });
  }

  function narrow(field) {
    const typed = field.value.trim().toLowerCase();
    const nameOf = (option) => option.textContent.trim().toLowerCase();
    for (const option of options(field)) option.hidden = !nameOf(option).includes(typed);
    const left = options(field).filter((option) => !option.hidden);
    const whole = left.find((option) => nameOf(option).split(" ")[0] === typed);
    mark(field, typed ? (whole ?? left.find((option) => nameOf(option).startsWith(typed)) ?? left[0]) : null);
  }

  document.addEventListener("input", (event) => fieldOf(event) && narrow(event.target));
  document.addEventListener("focusin", (event) => fieldOf(event)?.setAttribute("aria-expanded", true));
  document.addEventListener("focusout", (event) => {
    const field = fieldOf(event);
    if (!field) return;
    field.setAttribute("aria-expanded", false);
    field.value = "";
    narrow(field);
  });
  // The field keeps the focus, or the list would close before the click lands.
  document.addEventListener("mousedown", (event) => event.target.closest(".picker [role=listbox]") && event.preventDefault());

  document.addEventListener("keydown", (event) => {
    const field = fieldOf(event);
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (!field || !(step || event.key === "Enter")) return;
    event.preventDefault();
    event.stopPropagation();
    const left = options(field).filter((option) => !option.hidden);
    if (step) mark(field, left[Math.max(0, Math.min(left.indexOf(marked(field)) + step, left.length - 1))]);
    else marked(field)?.click();
  }, true);
})();
