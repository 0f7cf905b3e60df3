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

async function watchJob(panel) {
  for (;;) {
    try {
      const response = await fetch(`${panel.dataset.job}?wait=1`);
      if (response.status >= 500) throw new Error(response.statusText);
      const job = await response.json();
      if (!response.ok || job.finished_at) return location.reload();
      panel.querySelector("progress").value = job.progress;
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
  if (status.textContent !== words) status.textContent = words;
}

function slide(section) {
  const stops = JSON.parse(section.dataset.stops);
  const slider = section.querySelector("[type=range]");
  const update = () => {
    const stop = stops[slider.value];
    for (const place of all("[data-shows]", section)) place.textContent = stop[place.dataset.shows];
    for (const field of all("[name=threshold]", section)) field.value = stop.exact;
    slider.setAttribute("aria-valuetext", `${stop.threshold}: sensitivity ${stop.sensitivity}, specificity ${stop.specificity}`);
  };
  slider.addEventListener("input", update);
  slider.disabled = false;
  update();
}

function answerInPlace(form) {
  const place = document.getElementById("answer");
  let edits = 0;
  // An answer must never stand beside values that it was not given for.
  form.addEventListener("input", () => {
    edits += 1;
    place.replaceChildren();
  });
  form.addEventListener("submit", async (event) => {
    event.preventDefault();
    const editsWhenAsked = edits;
    try {
      const response = await fetch(form.action, { method: "POST", body: new URLSearchParams(new FormData(form)) });
      const page = new DOMParser().parseFromString(await response.text(), "text/html");
      if (edits === editsWhenAsked) place.replaceChildren(...page.getElementById("answer").children);
    } catch {
      form.submit(); // The browser then shows what went wrong, or the sign-in form.
    }
  });
}

all("form:has([data-when])").forEach(followChoices);
all("[data-job]").forEach(watchJob);
all("[data-stops]").forEach(slide);
all("form[data-in-place]").forEach(answerInPlace);
all("form[data-proceed]").forEach((form) => form.submit());
