// Conveniences only. Without this, every page but the slider still works as plain forms.

export const all = (selector, within = document) => [...within.querySelectorAll(selector)];
export const pause = (milliseconds) => new Promise((resolve) => setTimeout(resolve, milliseconds));

// `data-when="name=a|b"` belongs to those choices of a control. It is hidden for the others, but never disabled:
// on Back, a browser does not restore what a disabled control held.
function followChoices(form) {
  const update = () => {
    for (const part of all("[data-when]", form)) {
      const [name, values] = part.dataset.when.split("=");
      part.hidden = !values.split("|").includes(form.elements[name].value);
    }
  };
  for (const event of ["change", "refreshed"]) form.addEventListener(event, update);
  addEventListener("pageshow", () => setTimeout(update));
  update();
}

// The stylesheet shows the section that the address points into; this marks its link.
function markCurrentSection(sections) {
  const update = () => {
    const shown = [...sections.children].find((section) => section.offsetParent);
    for (const link of all(".contents a")) link.ariaCurrent = link.hash === `#${shown.id}` ? "page" : null;
  };
  for (const event of ["hashchange", "pageshow"]) addEventListener(event, update);
  update();
}

// On a phone, a table too wide for the screen becomes a list, with each column's heading beside its cells.
export function stackIfTooWide(region) {
  let width = 0;
  const update = () => {
    region.classList.remove("stacked");
    if (!matchMedia("(max-width: 44rem)").matches || region.scrollWidth <= region.clientWidth) return;
    const headings = all("thead tr > *", region).map((cell) => cell.textContent.trim());
    for (const cell of all("td", region)) {
      if (cell.innerHTML.trim()) cell.dataset.heading = headings[cell.cellIndex] ?? "";
    }
    region.classList.add("stacked");
  };
  new ResizeObserver(() => requestAnimationFrame(() => width !== (width = region.offsetWidth) && update())).observe(region);
  region.closest("form")?.addEventListener("refreshed", update);
}

function countSeconds(place) {
  const started = Date.now() - 1000 * place.dataset.seconds;
  setInterval(() => {
    const seconds = Math.floor((Date.now() - started) / 1000);
    place.textContent = `${Math.floor(seconds / 60)}:${String(seconds % 60).padStart(2, "0")}`;
  }, 1000);
}

async function watchJob(panel) {
  for (;;) {
    try {
      const response = await fetch(`${panel.dataset.job}?wait=1`);
      if (response.status >= 500) throw new Error(response.statusText);
      const job = await response.json();
      if (!response.ok || job.finished_at) return location.reload();
      if (job.progress) panel.querySelector("progress").value = job.progress;
      say(panel, (job.stage ?? job.status).replace(/^./, (first) => first.toUpperCase()));
    } catch {
      say(panel, "Out of reach for the moment");
      await pause(2000);
    }
  }
}

// Only on a change, or a screen reader would repeat it every second.
function say(panel, words) {
  const status = panel.querySelector("[role=status]");
  if (status && status.textContent !== words) status.textContent = words;
}

// The slider and the boxes beneath it always show one threshold. The server works out a typed one's figures.
function slide(section) {
  const stops = JSON.parse(section.dataset.stops);
  const slider = section.querySelector("[type=range]");
  const boxes = all("[data-follows]", section);
  let moves = 0;
  let following;
  const show = (stop, typedIn) => {
    moves += 1;
    for (const place of all("[data-shows]", section)) place.textContent = stop[place.dataset.shows] ?? "–";
    for (const box of boxes) if (box !== typedIn) box.value = stop[box.dataset.follows] ?? "";
    say(section, stop.refusal ?? "");
    if (!stop.exact) return;
    const distances = stops.map((it) => Math.abs(it.exact - stop.exact));
    slider.value = distances.indexOf(Math.min(...distances));
    slider.ariaValueText = `${stop.threshold}: sensitivity ${stop.sensitivity}, specificity ${stop.specificity}`;
  };
  const follow = async (box) => {
    show({}, box);
    const movesWhenAsked = moves;
    await pause(300);
    if (moves !== movesWhenAsked || !box.value.trim()) return;
    const stop = await fetch(`${section.dataset.source}&${box.name}=${encodeURIComponent(box.value)}`)
      .then((response) => response.json())
      .catch(() => ({ refusal: "The figures could not be fetched. Load the page again." }));
    if (moves === movesWhenAsked) show(stop, box);
  };
  slider.addEventListener("input", () => show(stops[slider.value]));
  for (const control of [slider, ...boxes]) control.disabled = false;
  for (const box of boxes) box.addEventListener("input", () => (following = follow(box)));
  const kept = boxes.find((box) => box.dataset.follows === "exact");
  if (kept) saveOnceKnown(kept, () => following);
  if (kept && kept.value !== stops[slider.value].exact) follow(kept);
  else show(stops[slider.value]);
}

// Enter may come before the server has turned a typed share into a threshold.
function saveOnceKnown(box, following) {
  box.form.noValidate = true;
  box.form.addEventListener("submit", async (event) => {
    if (box.value) return;
    event.preventDefault();
    await following();
    if (box.value) box.form.submit();
  });
}

export async function post(address, body) {
  const response = await fetch(address, { method: "POST", body });
  return [response, new DOMParser().parseFromString(await response.text(), "text/html")];
}

// The reply goes into `#answer`, so the form stays as it is, its chosen file included.
function answerInPlace(form) {
  const place = document.getElementById("answer");
  const button = form.querySelector("button");
  let edits = 0;
  // An answer must never stand beside values that it was not given for. A refusal stays while it is being mended.
  form.addEventListener("input", () => {
    edits += 1;
    if (!place.querySelector(".refusal")) place.replaceChildren();
  });
  form.addEventListener("submit", async (event) => {
    event.preventDefault();
    const editsWhenAsked = edits;
    button.ariaBusy = "true";
    try {
      const fields = new FormData(form);
      const [response, page] = await post(form.action, fields.has("file") ? fields : new URLSearchParams(fields));
      const answer = page.getElementById("answer");
      if (!answer && response.redirected) return location.assign(response.url + (fields.get("then") ? "#file" : ""));
      if (edits === editsWhenAsked || !response.ok) place.replaceChildren(...answer.children);
      all(".scroll", place).forEach(stackIfTooWide);
      for (const part of all("[data-opens-on-refusal]", form)) part.open = true;
      place.scrollIntoView({ block: "nearest" });
    } catch {
      form.submit(); // The browser then shows what went wrong.
    } finally {
      button.ariaBusy = null;
    }
  });
}

all("form:has([data-when]), form[data-live]").forEach(followChoices);
all(".tabbed").forEach(markCurrentSection);
all(".scroll").forEach(stackIfTooWide);
all("[data-seconds]").forEach(countSeconds);
all("[data-job]").forEach(watchJob);
all("[data-stops]").forEach(slide);
all("form[data-in-place]").forEach(answerInPlace);
