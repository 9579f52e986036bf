// Behaviour that pages ask for by attribute, since the Content-Security-Policy allows no inline script.
(() => {
  const RESEND_AFTER_MS = 10_000;
  const typing = (element) => element.matches("textarea, select, input:not([type=checkbox], [type=radio])");

  function closeMenus(except) {
    for (const menu of document.querySelectorAll("details.menu[open]")) if (menu !== except) menu.open = false;
  }

  function complain(text) {
    const notice = Object.assign(document.createElement("p"), { className: "notice bad", textContent: text });
    document.getElementById("toast").replaceChildren(notice);
  }

  // data-key="x" presses a control or focuses a field. data-go="f" follows a link on "g", then "f".
  let previousKey = "";
  document.addEventListener("keydown", (event) => {
    if (event.key === "Escape") {
      closeMenus();
      if (typing(event.target)) event.target.blur();
      return;
    }
    if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) event.target.form?.requestSubmit();
    if (event.ctrlKey || event.metaKey || event.altKey || typing(event.target)) return;
    if (document.querySelector("dialog[open]")) return;
    const { key, repeat } = event;
    const attribute = previousKey === "g" ? "data-go" : "data-key";
    previousKey = key;
    // A page that orders its own keys cancels the "shortcut" event.
    const shortcut = new CustomEvent("shortcut", { detail: { key, repeat }, cancelable: true });
    if (attribute === "data-key" && /^\S$/.test(key) && !document.dispatchEvent(shortcut)) return event.preventDefault();
    const control = document.querySelector(`[${attribute}="${CSS.escape(key)}"]`);
    if (!control) return;
    event.preventDefault();
    if (typing(control)) control.focus();
    else if (!repeat) control.click();
  });

  document.addEventListener("click", (event) => {
    closeMenus(event.target.closest("details.menu"));
    const control = event.target.closest("[data-open], [data-close], [data-copy], [data-print]");
    if (!control) return;
    const { open, close, copy } = control.dataset;
    if (open) document.querySelector(open).showModal();
    else if (close !== undefined) control.closest("dialog").close();
    else if (copy) copyText(document.querySelector(copy), control);
    else print();
  });

  async function copyText(source, button) {
    getSelection().selectAllChildren(source);
    if (!navigator.clipboard) return; // absent over plain HTTP, where the selection has to do
    await navigator.clipboard.writeText(source.textContent.trim());
    button.textContent = "Copied";
  }

  document.addEventListener("change", (event) => {
    if (event.target.form?.hasAttribute("data-autosubmit")) event.target.form.requestSubmit();
  });

  document.addEventListener("submit", (event) => {
    const question = event.submitter?.dataset.confirm ?? event.target.dataset.confirm;
    if (question && !confirm(question)) {
      event.preventDefault();
      event.stopPropagation();
    }
  }, true);

  // The server would act once anyway, but the browser shows the second answer, and only the first holds a new token.
  const sent = new Map();
  document.addEventListener("submit", (event) => {
    if (event.defaultPrevented || event.target.method !== "post") return;
    if (event.timeStamp - sent.get(event.target) < RESEND_AFTER_MS) event.preventDefault();
    else sent.set(event.target, event.timeStamp);
  });
  addEventListener("pageshow", () => sent.clear());

  document.addEventListener("htmx:sendError", () => complain("The server cannot be reached. Nothing was saved."));
  document.addEventListener("htmx:responseError", (event) => {
    complain(`The server answered ${event.detail.xhr.status}. Reload the page and try again.`);
  });

  for (const current of document.querySelectorAll(":is(.bar nav, .tabs) > [aria-current]")) {
    const strip = current.parentElement;
    strip.scrollLeft = current.getBoundingClientRect().right - strip.getBoundingClientRect().right + 32;
  }
})();
