// Triage without loading the page again. Keys take effect in the order typed, however slow the server is.
//
// A control in the pane needs only data-key to take part. With data-decides, it also moves on to the next finding,
// and refuses a press made before its finding could have been seen. With data-final, it only refuses such a press.
(() => {
  const pane = document.getElementById("pane");
  if (!pane) return;
  const GLANCE_MS = 300; // nobody reads a finding sooner
  const DOUBLE_PRESS_MS = 500;
  const SURPRISE_MS = 1500; // to notice that the pane did not move on
  const STEPS = { j: 1, k: -1 };
  const FIELD_KEYS = ["Escape", "Enter", "ArrowDown", "ArrowUp"];

  const ahead = document.getElementById("type-ahead"); // takes text for a field that is still on its way
  const sideBySide = matchMedia("(min-width: 801px)");
  const links = () => [...document.querySelectorAll("#rows a")];
  const shown = () => pane.querySelector(".finding").dataset.finding;
  const controlFor = (key) => document.querySelector(`[data-key="${CSS.escape(key)}"]`);
  const isField = (control) => control?.matches("input, textarea");

  let selected = shown();
  let busy = null; // "loading", "saving" or "leaving"
  let seenFrom = 0; // a decision pressed before this time was not meant for the selected finding
  let decidedAt = null; // of the decision that is being saved
  let presses = []; // waiting their turn: { key, at }, and for a field { text, then: the keys pressed in it }
  let typing = null; // the press whose text is in `ahead`
  let replaying = false;

  function setBusy(state) {
    busy = state;
    pane.setAttribute("aria-busy", Boolean(state));
    if (state && pane.contains(document.activeElement)) document.activeElement.blur();
  }

  function select(id) {
    selected = id;
    for (const link of links()) {
      if (link.dataset.finding !== id) link.removeAttribute("aria-current");
      else {
        link.setAttribute("aria-current", "true");
        if (sideBySide.matches) link.scrollIntoView({ block: "nearest" });
      }
    }
  }

  const neighbour = (step) => links()[links().findIndex((link) => link.dataset.finding === selected) + step];

  function press(entry) {
    presses.push(entry);
    advance();
    if (presses.includes(entry) && isField(controlFor(entry.key))) typeAhead(entry);
  }

  // Moves need not wait for a finding that they only pass over.
  function advance() {
    const isMove = (entry) => entry.link || STEPS[entry.key];
    while (presses.length && (!busy || (busy === "loading" && isMove(presses[0])))) perform(presses.shift());
  }

  function perform(entry) {
    const step = STEPS[entry.key];
    const link = entry.link ?? (step && neighbour(step));
    if (link) return open(link);
    const control = controlFor(step ? (step > 0 ? "]" : "[") : entry.key);
    if (!control || (step && entry.repeat)) return;
    if (isField(control)) return fill(control, entry);
    const unseen = entry.at < seenFrom || (entry.on ?? selected) !== selected;
    if (control.matches("[data-decides], [data-final]") && unseen) return refuse(entry.key);
    if (control.matches("a")) setBusy("leaving");
    replaying = true;
    control.click();
    replaying = false;
  }

  function refuse(key) {
    const text = `“${key}” came before this finding could be read, so it decided nothing here.`;
    document.getElementById("too-soon")?.remove();
    document.getElementById("toast").prepend(Object.assign(document.createElement("p"), { id: "too-soon", className: "notice warn", textContent: text }));
  }

  function fill(field, entry) {
    field.focus();
    if (entry.text) {
      field.value += entry.text;
      field.dispatchEvent(new Event("input", { bubbles: true }));
    }
    field.setSelectionRange(field.value.length, field.value.length);
    for (const init of entry.then ?? []) field.dispatchEvent(new KeyboardEvent("keydown", { ...init, bubbles: true }));
    if (entry.left) field.blur();
  }

  function typeAhead(entry) {
    ahead.blur();
    typing = Object.assign(entry, { text: entry.text ?? "", then: [] });
    Object.assign(ahead, { hidden: false, value: entry.text, placeholder: controlFor(entry.key).ariaLabel }).focus();
  }

  ahead.addEventListener("input", () => (typing.text = ahead.value));
  ahead.addEventListener("keydown", (event) => {
    const { key, ctrlKey, metaKey } = event;
    const field = controlFor(typing.key);
    const sends = key === "Enter" && (ctrlKey || metaKey || field.closest(".picker"));
    if (!FIELD_KEYS.includes(key) || (key === "Enter" && !sends && field.matches("textarea"))) return;
    event.preventDefault();
    typing.then.push({ key, ctrlKey, metaKey });
    if (sends) ahead.blur();
  });
  ahead.addEventListener("blur", () => {
    const entry = typing;
    if (!entry || document.activeElement === ahead) return; // only the window lost the focus
    [typing, ahead.hidden] = [null, true];
    if (presses.includes(entry)) entry.left = true;
    if (entry.meantFor) setAside(entry);
  });

  // What was typed after a request that failed was meant for a pane that never came. Its text is kept for it.
  function abandonPresses() {
    const abandoned = presses.splice(0);
    for (const entry of abandoned) {
      entry.meantFor = selected;
      if (entry !== typing) setAside(entry);
    }
  }

  function setAside({ key, text, meantFor }) {
    if (text && controlFor(key).form.dataset.draft) drafts.append(controlFor(key), meantFor, text);
    seenFrom = performance.now() + SURPRISE_MS;
  }

  function open(link) {
    select(link.dataset.finding);
    seenFrom = 0; // the user chose it
    history.replaceState(history.state, "", link.href);
    if (!busy) load();
  }

  // One request at a time, and then the finding that the keys have reached. htmx logs an abort as an error.
  async function load() {
    setBusy("loading");
    let asked;
    while (asked !== selected) {
      asked = selected;
      await htmx.ajax("GET", location.href, { source: pane, target: pane }).catch(() => {});
    }
    settle(shown() === selected);
  }

  function settle(succeeded) {
    if (decidedAt !== null) seenFrom = Math.max(performance.now() + GLANCE_MS, decidedAt + DOUBLE_PRESS_MS);
    decidedAt = null;
    if (!succeeded) abandonPresses();
    select(shown());
    setBusy(null);
    advance();
  }

  document.addEventListener("shortcut", (event) => {
    event.preventDefault();
    const { key, repeat } = event.detail;
    if (STEPS[key] || !repeat) press({ key, repeat, at: performance.now() });
  });

  document.getElementById("rows").addEventListener("click", (event) => {
    const link = event.target.closest("a");
    if (!link || !sideBySide.matches || event.ctrlKey || event.metaKey || event.shiftKey) return;
    event.preventDefault();
    press({ link });
  });

  // A click or a tap is a press of the control's key, for the finding that was under it.
  document.querySelector("main").addEventListener("click", (event) => {
    const button = event.target.closest(":is(#pane, #toast) button[data-key]");
    if (!button || replaying) return;
    event.preventDefault();
    press({ key: button.dataset.key, at: performance.now(), on: shown() });
  });
  pane.addEventListener("focusin", ({ target }) => {
    if (busy && isField(target) && target.dataset.key) press({ key: target.dataset.key });
  });

  document.addEventListener("submit", (event) => {
    if (!event.target.hasAttribute("hx-post")) return;
    if (busy) {
      event.preventDefault();
      event.stopPropagation();
    } else if (event.submitter?.hasAttribute("data-decides")) {
      decidedAt = performance.now();
      select((event.target.elements.next.value = neighbour(1)?.dataset.finding ?? selected));
    }
  }, true);

  document.addEventListener("htmx:beforeRequest", ({ detail: { xhr, requestConfig } }) => {
    if (requestConfig.verb !== "post") return;
    setBusy("saving");
    xhr.addEventListener("loadend", () => settle(Boolean(xhr.getResponseHeader("Content-Location"))));
    // Findings that leave the filter pull later ones forward, so the next page would skip as many.
    const filters = new URLSearchParams(location.search);
    if (controlFor("]") && (filters.get("decision") || filters.get("owner"))) controlFor("]").search = location.search;
  });

  pane.addEventListener("htmx:beforeSwap", ({ detail }) => {
    const loadsPane = detail.target === pane && detail.requestConfig.verb === "get";
    if (loadsPane && new URL(detail.xhr.responseURL).pathname !== location.pathname) detail.shouldSwap = false;
  });

  let before = shown();
  pane.addEventListener("htmx:afterSwap", () => {
    // The finding that was edited may be on another page of the list, or outside the filter.
    const row = document.getElementById("changed-row")?.content.firstElementChild;
    if (row) document.getElementById(row.id)?.replaceWith(row);
    if (before !== shown()) {
      pane.scrollTop = 0;
      if (!sideBySide.matches) scrollTo(0, 0);
    }
    before = shown();
  });

  // Text begun while the page turns goes on in the same field of the next page, and not as shortcuts.
  addEventListener("pagehide", () => {
    if (typing?.meantFor) setAside(typing);
    else if (typing) sessionStorage.setItem("typing", JSON.stringify({ key: typing.key, text: typing.text }));
  });
  addEventListener("pageshow", (event) => event.persisted && settle(false));
  const carried = JSON.parse(sessionStorage.getItem("typing"));
  sessionStorage.removeItem("typing");

  select(selected);
  setBusy(null);
  if (carried) press(carried);
})();
