// The server draws every part of the page; this only asks for them and passes on clicks.
const POLL_MS = 1500;
const PATIENCE_MS = 20000;
const PRESS_MS = 700;
const byId = (id) => document.getElementById(id);
const slider = byId("frame"), form = byId("aim"), marker = byId("marker"), answer = byId("answer");
const headers = { "Content-Type": "application/json" };
const shown = {};
let version = "", following = true, busy = false, again = false, question = 0, stillUntil = 0;

async function ask(path, options) {
  const response = await fetch(path, options).catch(() => {
    throw new Error("growbox watch does not answer.");
  });
  if (!response.ok) throw new Error(await response.text());
  return response;
}

async function refresh() {
  if (busy) return void (again = true);
  busy = true;
  try {
    const query = new URLSearchParams({ have: version, ...(following ? {} : { frame: slider.value }) });
    const response = await ask(`state?${query}`, { signal: AbortSignal.timeout(PATIENCE_MS) });
    await show(await response.json());
    byId("lost").hidden = true;
  } catch (error) {
    byId("why").textContent = error.message;
    byId("lost").hidden = false;
  }
  busy = false;
  if (again) {
    again = false;
    refresh();
  }
}

async function show(state) {
  // Decoded first, so that the picture never blinks.
  const photo = new Image();
  photo.src = state.parts.scene?.match(/href="(data:[^"]+)"/)?.[1] ?? "";
  await photo.decode().catch(() => {});
  while (performance.now() < stillUntil) await new Promise((wake) => setTimeout(wake, 50));
  for (const [id, html] of Object.entries(state.parts)) {
    if (shown[id] !== html) byId(id).innerHTML = shown[id] = html;
  }
  version = state.version;
  slider.max = Math.max(state.last, 0);
  if (following) slider.value = slider.max;
  form.hidden = Boolean(state.closed);
  byId("closed").textContent = state.closed;
  document.body.classList.toggle("closed", form.hidden);
  placeMarker();
}

function goTo(frame) {
  slider.value = frame;
  following = slider.value === slider.max;
  byId("latest").disabled = following;
  refresh();
}

function plane() {
  const plot = document.querySelector("#scene .plot");
  const [left, right, bottom, top] = plot.dataset.extent.split(" ").map(Number);
  return { plot, left, top, width: right - left, height: top - bottom };
}

function placeMarker() {
  const { plot, left, top, width, height } = plane();
  const across = (form.x_cm.valueAsNumber - left) / width, down = (top - form.y_cm.valueAsNumber) / height;
  marker.hidden = form.hidden || !(across >= 0 && across <= 1 && down >= 0 && down <= 1);
  Object.assign(marker.style, { left: `${100 * across}%`, top: `${100 * down}%` });
  plot.append(marker);
}

function say(text, tone = "") {
  answer.textContent = text;
  answer.className = text ? `banner ${tone}` : "";
}

async function weigh() {
  placeMarker();
  if (!form.checkValidity()) return;
  const mine = ++question;
  say("Working out the chance…");
  const query = new URLSearchParams({ x_cm: form.x_cm.value, y_cm: form.y_cm.value });
  const reply = await ask(`chance?${query}`).then(
    async (response) => [await response.text(), "active"],
    (error) => [error.message, "warn"],
  );
  if (mine === question) say(...reply);
}

async function change(path, options, done) {
  question++;
  try {
    await ask(path, options);
    say(done, "ok");
    form.reset();
  } catch (error) {
    say(error.message, "error");
  }
  refresh();
}

// Redrawing between a press and its release would swallow the click.
for (const id of ["scene", "decision", "targets"]) {
  byId(id).addEventListener("pointerdown", () => (stillUntil = performance.now() + PRESS_MS));
}

byId("scene").addEventListener("click", (event) => {
  if (form.hidden || !event.target.closest(".plot")) return;
  const { plot, left, top, width, height } = plane();
  const box = plot.getBoundingClientRect();
  form.x_cm.value = (left + (width * (event.clientX - box.left)) / box.width).toFixed(1);
  form.y_cm.value = (top - (height * (event.clientY - box.top)) / box.height).toFixed(1);
  if (form.reportValidity()) weigh();
  form.scrollIntoView({ block: "nearest", behavior: "smooth" });
});

form.x_cm.addEventListener("change", weigh);
form.y_cm.addEventListener("change", weigh);
form.addEventListener("submit", async (event) => {
  event.preventDefault();
  const body = JSON.stringify(Object.fromEntries(new FormData(form)));
  byId("add").disabled = true;
  await change("targets", { method: "POST", headers, body }, "Sent to the run, which adds the target.");
  byId("add").disabled = false;
});

byId("targets").addEventListener("click", ({ target }) => {
  if (target.dataset.remove && confirm(target.dataset.question)) {
    change(`targets/${target.dataset.remove}`, { method: "DELETE" }, "Sent to the run, which removes the target.");
  }
});

byId("decision").addEventListener("click", ({ target }) => {
  if ("confirmTip" in target.dataset && confirm(target.dataset.question)) {
    change("tip/confirmation", { method: "POST", headers }, "Sent to the run, which believes the next tip.");
  }
});

slider.addEventListener("input", () => goTo(slider.value));
byId("earlier").addEventListener("click", () => goTo(slider.valueAsNumber - 1));
byId("later").addEventListener("click", () => goTo(slider.valueAsNumber + 1));
byId("latest").addEventListener("click", () => goTo(slider.max));

byId("timelapse").addEventListener("click", async (event) => {
  event.preventDefault();
  const { href, download } = event.currentTarget, note = byId("making");
  note.textContent = "Making the time-lapse. On a Pi this takes a few minutes.";
  try {
    const video = URL.createObjectURL(await (await ask(href)).blob());
    Object.assign(document.createElement("a"), { href: video, download }).click();
    note.textContent = "";
  } catch (error) {
    note.textContent = error.message;
  }
});

// A hidden tab asks for nothing, and so costs the box nothing.
setInterval(() => document.hidden || refresh(), POLL_MS);
document.addEventListener("visibilitychange", refresh);
refresh();
