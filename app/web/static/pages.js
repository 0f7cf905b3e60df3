// Conveniences only. Without this, every page but the slider still works as plain forms.

const all = (selector, within = document) => [...within.querySelectorAll(selector)];
const pause = (milliseconds) => new Promise((resolve) => setTimeout(resolve, milliseconds));

// `data-when="name=value"` belongs to one choice of a list; `data-unless`, to every other.
function followChoices(form) {
  const holds = (condition) => {
    const [name, value] = condition.split("=");
    return form.elements[name].value === value;
  };
  const update = () => {
    for (const part of all("[data-when]", form)) part.hidden = part.disabled = !holds(part.dataset.when);
    for (const part of all("[data-unless]", form)) part.hidden = holds(part.dataset.unless);
  };
  form.addEventListener("change", update);
  addEventListener("pageshow", update);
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
function stackIfTooWide(region) {
  const headings = all("thead tr > *", region).map((cell) => cell.textContent.trim());
  let width = 0;
  const update = () => {
    if (width === (width = region.clientWidth)) return;
    region.classList.remove("stacked");
    if (!matchMedia("(max-width: 44rem)").matches || region.scrollWidth <= width) return;
    for (const cell of all("td", region)) {
      if (cell.innerHTML.trim()) cell.dataset.heading = headings[cell.cellIndex] ?? "";
    }
    region.classList.add("stacked");
  };
  new ResizeObserver(() => requestAnimationFrame(update)).observe(region);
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
      say(panel, job.status);
    } catch {
      say(panel, "out of reach for the moment");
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
  for (const box of boxes) box.addEventListener("input", () => follow(box));
  const kept = boxes.find((box) => box.dataset.follows === "exact");
  if (kept && kept.value !== stops[slider.value].exact) follow(kept);
  else show(stops[slider.value]);
}

async function post(form, address) {
  const fields = new FormData(form);
  const body = form.enctype === "multipart/form-data" ? fields : new URLSearchParams(fields);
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
      const [response, page] = await post(form, form.action);
      const answer = page.getElementById("answer");
      if (!answer && response.redirected) return location.assign(response.url);
      if (edits === editsWhenAsked || !response.ok) place.replaceChildren(...answer.children);
      for (const part of all("[data-opens-on-refusal]", form)) part.open = true;
      place.scrollIntoView({ block: "nearest" });
    } catch {
      form.submit(); // The browser then shows what went wrong.
    } finally {
      button.ariaBusy = null;
    }
  });
}

// What leaving out incomplete rows would cost follows the target and the columns ticked.
function previewDropping(place) {
  const form = place.closest("form");
  let changes = 0;
  const update = async () => {
    const changesWhenAsked = (changes += 1);
    await pause(300);
    if (changes !== changesWhenAsked || !form.elements.target.value) return;
    const [, page] = await post(form, place.dataset.source).catch(() => []);
    if (changes === changesWhenAsked) place.replaceChildren(...(page?.getElementById(place.id)?.children ?? []));
  };
  form.addEventListener("change", ({ target }) => /^(target|features|protected|weight_column)$/.test(target.name) && update());
  update();
}

all("form:has([data-when])").forEach(followChoices);
all(".tabbed").forEach(markCurrentSection);
all(".scroll").forEach(stackIfTooWide);
all("[data-seconds]").forEach(countSeconds);
all("[data-job]").forEach(watchJob);
all("[data-stops]").forEach(slide);
all("form[data-in-place]").forEach(answerInPlace);
all("#drop-cost").forEach(previewDropping);
