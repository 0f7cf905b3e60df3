// A form with `data-live` is drawn again by the server as its choices change. Without this, a button does the same.

import { all, pause, post, stackIfTooWide } from "./pages.js";

const TYPING_PAUSE = 250;

const contentsOf = (form, submitter) => new URLSearchParams(new FormData(form, submitter)).toString();

// Nodes that are still there are changed in place, which keeps the focus, the caret, scrolling and open sections.
function morph(node, model) {
  if (node.nodeType !== Node.ELEMENT_NODE) return void (node.nodeValue = model.nodeValue);
  for (const { name } of [...node.attributes]) if (!model.hasAttribute(name) && name !== "open") node.removeAttribute(name);
  for (const { name, value } of model.attributes) if (node.getAttribute(name) !== value) node.setAttribute(name, value);
  const keyOf = (it) => `${it.nodeName} ${it.id ?? ""} ${it.getAttribute?.("name") ?? ""}`;
  const state = { value: model.value, checked: model.checked };
  const spare = Map.groupBy(node.childNodes, keyOf);
  const children = [...model.childNodes].map((child) => {
    const kept = spare.get(keyOf(child))?.shift();
    if (kept) morph(kept, child);
    return kept ?? child;
  });
  for (const unused of [...spare.values()].flat()) unused.remove();
  children.forEach((child, place) => node.childNodes[place] !== child && node.insertBefore(child, node.childNodes[place] ?? null));
  if (node.matches("[name]:is(input, select, textarea)")) {
    for (const [name, value] of Object.entries(state)) if (node[name] !== value) node[name] = value;
  }
}

function keepLive(form) {
  const address = form.getAttribute("data-live"); // A control named `dataset` hides the form's own.
  let latest = 0;
  let pressing = null;
  // The history entry holds the choices, since a browser cannot restore a form that has been drawn again.
  const remember = () => history.replaceState({ ...history.state, [form.id]: contentsOf(form) }, "");

  async function draw(contents, isStillWanted, occasion = "") {
    const [, page] = await post(`${address}?form-only&while=${occasion}`, new URLSearchParams(contents)).catch(() => []);
    const model = page?.getElementById(form.id);
    if (!isStillWanted()) return;
    form.querySelector(".unreached").hidden = Boolean(model);
    if (!model) return;
    const [focused, known] = [document.activeElement, new Set(all(".scroll", form))];
    morph(form, model);
    all(".scroll", form).filter((it) => !known.has(it)).forEach(stackIfTooWide);
    form.dispatchEvent(new Event("refreshed"));
    (focused.isConnected ? focused : form.querySelector(".scroll") ?? form).focus({ preventScroll: true });
    remember();
    if (form.querySelector("[data-pending]")) refresh(null, "waiting");
  }

  async function refresh(submitter, occasion = "") {
    const turn = (latest += 1);
    form.toggleAttribute("data-busy", true);
    await pause(occasion === "typing" ? TYPING_PAUSE : 0);
    if (turn === latest) await draw(contentsOf(form, submitter), () => turn === latest, occasion);
    if (turn === latest) form.removeAttribute("data-busy");
  }

  function press(button) {
    const mine = (pressing = refresh(button).finally(() => pressing === mine && (pressing = null)));
  }

  async function restore(contents) {
    form.inert = true;
    await draw(contents, () => true);
    form.inert = false;
  }

  for (const kind of ["input", "change"]) {
    form.addEventListener(kind, ({ target }) => {
      if (target.type === "search") return;
      refresh(null, kind === "input" ? "typing" : "");
      remember();
    });
  }
  form.addEventListener("submit", (event) => {
    const isEdit = event.submitter?.getAttribute("formaction") === address;
    if (isEdit || pressing) event.preventDefault();
    if (isEdit) press(event.submitter);
    else pressing?.then(() => form.requestSubmit()); // The form holds a pressed change only once it is drawn again.
  });
  // Where something is being tried out, Enter must not save it.
  form.addEventListener("keydown", (event) => {
    if (!event.target.matches("[data-trial] input, [type=search]")) return;
    const button = event.target.closest("td, .actions")?.querySelector(`[data-key="${CSS.escape(event.key)}"]`);
    if (button || event.key === "Enter") event.preventDefault();
    if (button) press(button);
    else if (event.key === "Enter") refresh();
  });
  if (history.state?.[form.id]) restore(history.state[form.id]);
  else if (form.querySelector("[data-pending]")) refresh();
}

// Searching, sorting and ticking the rows of a table. `data-by` holds a cell's value where its text will not do.
function browse(form) {
  const order = { column: null, sign: 1 };
  const rows = () => all("[data-browsed] tbody tr", form);
  const valueOf = (row) => {
    const cell = row.cells[order.column];
    return "by" in cell.dataset ? Number(cell.dataset.by) : cell.textContent.trim();
  };
  const compare = (a, b) => order.sign * (typeof a === "number" ? a - b : a.localeCompare(b, undefined, { numeric: true }));
  const arrange = () => {
    const words = form.querySelector("[type=search]").value.toLowerCase().split(/\s+/);
    for (const row of rows()) row.hidden = !words.every((word) => row.textContent.toLowerCase().includes(word));
    if (!rows()[0]?.cells[order.column]) return;
    for (const heading of all("[data-browsed] thead th", form)) {
      heading.ariaSort = heading.cellIndex !== order.column ? null : order.sign > 0 ? "ascending" : "descending";
    }
    rows()[0].parentNode.append(...rows().sort((a, b) => compare(valueOf(a), valueOf(b))));
  };
  form.addEventListener("refreshed", arrange);
  form.addEventListener("input", ({ target }) => target.type === "search" && arrange());
  form.addEventListener("click", ({ target }) => {
    if ("sorts" in target.dataset) {
      const column = target.parentNode.cellIndex;
      Object.assign(order, { column, sign: column === order.column ? -order.sign : Number(target.dataset.sorts) });
      arrange();
    } else if ("ticks" in target.dataset) {
      // An identifier, say, is ticked only by itself, since it would stop the training.
      const ticks = target.dataset.ticks === "all";
      for (const box of all(`tr${ticks ? "[data-ready]" : ""}:not([hidden]) [name=features]`, form)) box.checked = ticks;
      target.dispatchEvent(new Event("change", { bubbles: true }));
    }
  });
}

all("form[data-live]").forEach(keepLive);
all("form:has([data-browsed])").forEach(browse);
