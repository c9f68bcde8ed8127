// Warns before the server ends an idle session, and then takes the patient off the screen.

const dialog = document.getElementById("idle");
const form = dialog.querySelector("form");
const lasts = Number(dialog.dataset.seconds) * 1000;
const warning = Math.min(120_000, lasts / 2);
let ends = Date.now() + lasts;
let askAt = ends - warning;

// The server has the last word, because work in another tab keeps the session too.
async function ask(options) {
  askAt = Infinity;
  try {
    const response = await fetch(form.action, { redirect: "manual", ...options });
    if (response.type === "opaqueredirect") ends = 0;
    else ends = Date.now() + (await response.json()).seconds_left * 1000;
  } catch {
    // The server is out of reach, so the last known time stands.
  }
  const left = ends - Date.now();
  if (left <= 0) return location.replace(dialog.dataset.signIn);
  askAt = left > warning ? ends - warning : Date.now() + Math.min(left, 15_000);
  if (left > warning) dialog.close();
  else if (!dialog.open) dialog.showModal();
  tick();
}

// Clock times, not timeouts, so that a computer that has slept notices at once.
function tick() {
  dialog.querySelector("[role=timer]").textContent = Math.max(0, Math.round((ends - Date.now()) / 1000));
  if (Date.now() >= askAt) ask();
}

function stay(event) {
  event.preventDefault();
  ask({ method: "POST", body: new URLSearchParams(new FormData(form)) });
}

form.addEventListener("submit", stay);
dialog.addEventListener("cancel", stay);
setInterval(tick, 500);
