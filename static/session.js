// Takes the patient off the screen as soon as the page's session ends, in whichever tab that happens,
// and warns before an idle one does.

const tabs = new BroadcastChannel("session");
const dialog = document.getElementById("idle"); // only a signed-in page has it

// Signing in anywhere renews the CSRF token, so a sign-in page that was left open sends the current one.
document.getElementById("sign-in")?.addEventListener("submit", ({ target }) => {
  const current = document.cookie.match(/(?:^|; )csrftoken=(\w+)/);
  if (current) target.elements.csrfmiddlewaretoken.value = current[1];
});

tabs.postMessage({ seen: dialog?.dataset.session });
if (dialog) guard();

function guard() {
  const { session, seconds, signIn } = dialog.dataset;
  const form = dialog.querySelector("form");
  const lasts = Number(seconds) * 1000;
  const warning = Math.min(120_000, lasts / 2);
  const interval = Math.min(30_000, lasts / 10); // between reports of activity
  let ends = Date.now() + lasts;
  let askAt = 0;
  let keptAt = Date.now();
  let active = false;
  plan();

  function leave() {
    askAt = Infinity;
    document.title = "HeartDSS";
    document.body.replaceChildren(); // the next page may be slow to come, or never
    location.replace(signIn);
  }

  // Asking each minute also notices a session that an admin has ended.
  function plan() {
    const left = ends - Date.now();
    askAt = Date.now() + (left > warning ? Math.min(left - warning, 60_000) : Math.min(left, 15_000));
    if (left > warning) dialog.close();
    else if (!dialog.open) dialog.showModal();
  }

  // The server has the last word, because work in another tab keeps the session too.
  async function ask(options) {
    askAt = Infinity;
    try {
      const response = await fetch(form.action, { redirect: "manual", signal: AbortSignal.timeout(5000), ...options });
      if (response.type === "opaqueredirect" || response.status === 403) return leave();
      const answer = await response.json();
      if (answer.session !== session) return leave();
      ends = Date.now() + answer.seconds_left * 1000;
    } catch {
      // The server is out of reach, so the last known time stands.
    }
    if (ends <= Date.now()) leave();
    else if (dialog.isConnected) plan();
  }

  function keep(event) {
    event?.preventDefault();
    [active, keptAt] = [false, Date.now()];
    ask({ method: "POST", body: new URLSearchParams(new FormData(form)) });
  }

  // Clock times, not timeouts, so that a computer that has slept notices at once.
  setInterval(() => {
    dialog.querySelector("[role=timer]").textContent = Math.max(0, Math.round((ends - Date.now()) / 1000));
    if (active && (Date.now() - keptAt >= interval || Date.now() >= askAt)) keep();
    else if (Date.now() >= askAt) ask();
  }, 250);

  form.addEventListener("submit", keep);
  dialog.addEventListener("cancel", keep);
  document.addEventListener("input", () => (active = true));
  document.addEventListener("visibilitychange", () => document.hidden || ask());
  addEventListener("pageshow", ({ persisted }) => persisted && ask());

  document.getElementById("sign-out").addEventListener("submit", () => tabs.postMessage({ ending: session }));
  tabs.addEventListener("message", ({ data }) => {
    if (data.ending === session) {
      // The server may not have heard yet, and would send this tab straight back to its patient.
      document.title = "HeartDSS";
      document.body.replaceChildren();
    } else if (data.seen !== session) {
      ask();
      // The other tab may be the stale one, and may have loaded too late to hear from this one.
      if (!data.isReply) tabs.postMessage({ seen: session, isReply: true });
    }
  });
}
