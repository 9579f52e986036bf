// Typed text outlives a swap, a reload and a sign-in. It stays in this tab, and goes when its user signs out.
const drafts = (() => {
  const { user } = document.body.dataset;
  const read = (name) => JSON.parse(sessionStorage.getItem(name));
  const write = (name, value) => sessionStorage.setItem(name, JSON.stringify(value));
  const nameOf = (form, subject = form.closest("[data-subject]").dataset.subject) => `${user}/${subject}/${form.dataset.draft}`;

  // A form with data-draft="name", inside data-subject="id", keeps what is typed until the server has taken it.
  function keep(name, field, value) {
    write(name, { ...read(name), [field]: value });
  }

  function restore() {
    for (const form of document.querySelectorAll("form[data-draft]")) {
      for (const [field, value] of Object.entries(read(nameOf(form)) ?? {})) form.elements[field].value = value;
    }
  }

  document.addEventListener("input", ({ target }) => {
    if (target.form?.dataset.draft) keep(nameOf(target.form), target.name, target.value);
  });
  document.addEventListener("htmx:beforeSwap", ({ detail }) => {
    const form = detail.requestConfig.elt;
    if (form.dataset.draft && detail.xhr.getResponseHeader("Content-Location")) sessionStorage.removeItem(nameOf(form));
  });
  document.addEventListener("htmx:afterSwap", restore);
  restore();

  // Any other form is filled in again only if an ended session turned it away.
  const refillable = (form) => [...form.elements].filter(
    (field) => field.name && field.name !== "csrfmiddlewaretoken" && !["password", "file", "submit"].includes(field.type),
  );
  const isChoice = (field) => field.type === "checkbox" || field.type === "radio";

  document.addEventListener("submit", ({ target: form, defaultPrevented }) => {
    if (form.hasAttribute("data-signs-out")) sessionStorage.clear();
    else if (user && !defaultPrevented && form.method === "post") {
      const values = refillable(form).filter((field) => !isChoice(field) || field.checked).map((field) => [field.name, field.value]);
      write("sent", { user, page: location.pathname, action: form.getAttribute("action"), values });
    }
  });

  function refill({ action, values }) {
    const form = [...document.forms].find((each) => each.method === "post" && each.getAttribute("action") === action);
    const given = new URLSearchParams(values);
    for (const field of form ? refillable(form) : []) {
      if (isChoice(field)) field.checked = given.getAll(field.name).includes(field.value);
      else if (given.has(field.name)) field.value = given.get(field.name);
    }
  }

  const sent = read("sent");
  if (sent && (!user || document.querySelector("[data-turned-away]"))) write("sent", { ...sent, turnedAway: true });
  else if (sent) {
    if (sent.turnedAway && sent.user === user && sent.page === location.pathname) refill(sent);
    sessionStorage.removeItem("sent");
  }

  return {
    // Adds to the draft that `field` has for a subject, which need not be the one on show.
    append(field, subject, text) {
      const name = nameOf(field.form, subject);
      keep(name, field.name, (read(name)?.[field.name] ?? "") + text);
      restore();
    },
  };
})();
