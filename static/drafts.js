// Keeps what is typed into a <form data-draft> until the server has acted on it, and offers it back when the
// same user opens that form again in the same tab. A draft never fills a form by itself, because the form may
// be for another patient by then. It is encrypted with a key that only its user's pages carry.
//
// On a patient's form, data-patient holds the reference, or is empty if the user types one.
// A click on [data-discard-draft], such as Cancel, discards the form's drafts.
// The draft of an amendment is `about` an assessment, and goes once that has been erased.

const PREFIX = "draft ";
const KEPT_FOR = 4 * 3600_000; // ms
const { user, draftKey, received } = document.getElementById("idle").dataset;
const sessionAddress = document.querySelector("#idle form").action;
const form = document.querySelector("form[data-draft]");
const about = form?.elements.based_on?.value;
const place = `${PREFIX}${user} ${location.pathname}${location.search} `;
// A browser may deny storage to a page in another site's frame. There, no draft is kept.
const storage = await new Promise((give) => give(sessionStorage)).catch(() => null);

// Browsers keep their ciphers from pages served without TLS. There, a draft goes when its user does.
const keyBytes = Uint8Array.from(draftKey.match(/../g), (pair) => parseInt(pair, 16));
const key = await crypto.subtle?.importKey("raw", keyBytes, "AES-GCM", false, ["encrypt", "decrypt"]);

async function seal(changes) {
  if (!key) return { changes };
  const iv = crypto.getRandomValues(new Uint8Array(12));
  const sealed = await crypto.subtle.encrypt({ name: "AES-GCM", iv }, key, new TextEncoder().encode(JSON.stringify(changes)));
  return { iv: [...iv], sealed: [...new Uint8Array(sealed)] };
}

async function unseal({ changes, iv, sealed }) {
  if (changes) return changes;
  const plain = await crypto.subtle.decrypt({ name: "AES-GCM", iv: Uint8Array.from(iv) }, key, Uint8Array.from(sealed));
  return JSON.parse(new TextDecoder().decode(plain));
}

const draftsUnder = (prefix) =>
  Object.entries(storage ?? {}).flatMap(([name, stored]) => (name.startsWith(prefix) ? [{ ...JSON.parse(stored), name }] : []));

function forget(isSpent, prefix = PREFIX) {
  for (const draft of draftsUnder(prefix).filter(isSpent)) storage.removeItem(draft.name);
}

forget(
  (draft) =>
    received.split(" ").includes(draft.id) || Date.now() - draft.at > KEPT_FOR || (draft.changes && draft.user !== user),
);
document.getElementById("sign-out").addEventListener("submit", () => forget((draft) => draft.changes));

let isErased = false; // whether this form's own work-up is

async function forgetErased() {
  const asked = new Set(draftsUnder(PREFIX).flatMap((draft) => draft.about ?? []));
  if (!asked.size) return;
  const address = `${sessionAddress}?${new URLSearchParams([...asked].map((id) => ["draft", id]))}`;
  const { erased = [] } = await fetch(address, { redirect: "manual", signal: AbortSignal.timeout(5000) })
    .then((response) => response.json())
    .catch(() => ({})); // the session has ended, or the server is out of reach, so a later page asks
  forget((draft) => erased.includes(draft.about));
  isErased ||= erased.includes(about);
  if (isErased) location.replace(location.pathname);
}

await forgetErased();
setInterval(forgetErased, 60_000);
document.addEventListener("visibilitychange", () => document.hidden || forgetErased());

const isTicked = (input) => ["radio", "checkbox"].includes(input.type);
const inputsNamed = (name) =>
  [...form.elements].filter((input) => input.name === name && !["hidden", "password", "file"].includes(input.type));

// A field's values as text: now, or as the server sent them.
function valuesOf(name, asServed = false) {
  const values = inputsNamed(name).flatMap((input) => {
    if (isTicked(input)) return (asServed ? input.defaultChecked : input.checked) ? [input.value] : [];
    if (!asServed) return [input.value];
    if (!input.options) return [input.defaultValue];
    return [([...input.options].find((option) => option.defaultSelected) ?? input.options[0])?.value];
  });
  return JSON.stringify(values);
}

function setValues(name, values) {
  for (const input of inputsNamed(name)) {
    if (isTicked(input)) input.checked = values.includes(input.value);
    else input.value = values[0];
    input.closest("details")?.setAttribute("open", "");
    input.dispatchEvent(new Event("change", { bubbles: true }));
  }
}

const element = (tag, properties, ...children) => {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
};
const randomId = () => crypto.getRandomValues(new Uint32Array(2)).join("");

function showNotice(...content) {
  const notice = element("div", { className: "notice warning anywhere", role: "alert" }, ...content);
  form.prepend(notice);
  notice.scrollIntoView({ block: "nearest" });
  return notice;
}

function labelOf(name) {
  const [input] = inputsNamed(name);
  const label = input.closest(".field")?.querySelector("legend, label") ?? input.labels[0];
  return (label?.textContent ?? input.ariaLabel ?? name).trim();
}

// The fields in which a draft differs from the form as the server sent it.
const differing = (changes) =>
  Object.keys(changes).filter((name) => inputsNamed(name).length && valuesOf(name, true) !== changes[name].now);

function describe({ changes, at }) {
  const time = new Date(at).toLocaleTimeString("en-GB", { hour: "2-digit", minute: "2-digit", timeZoneName: "short" });
  const patient = form.dataset.patient || JSON.parse(changes.reference?.now ?? "[]")[0] || "a patient with no reference";
  const whose = "patient" in form.dataset ? [" for ", element("strong", {}, patient)] : [];
  const fields = differing(changes).map(labelOf).join("; ");
  return element("p", {}, `At ${time} you typed answers`, ...whose, `, which were not saved: ${fields}.`);
}

if (form) {
  const idInput = element("input", { type: "hidden", name: "draft_id" });
  let current = { name: place + randomId(), changes: {} }; // the draft that typing goes into
  let saving = Promise.resolve();

  function resume(draft) {
    current = draft;
    idInput.value = draft.id;
  }

  // Whatever the form held is set aside, so that two patients' answers are never mixed.
  function restore(draft) {
    if (differing(current.changes).length) offer(current);
    form.reset();
    const overtaken = differing(draft.changes).filter((name) => valuesOf(name, true) !== draft.changes[name].was);
    const labels = overtaken.map(labelOf).join("; ");
    for (const name of overtaken) delete draft.changes[name];
    for (const name of differing(draft.changes)) setValues(name, JSON.parse(draft.changes[name].now));
    resume(draft);
    const except = labels && ` These have changed since, so the newer answer is shown: ${labels}.`;
    Object.assign(showNotice(`Restored, and not saved yet.${except}`), { id: "restored", tabIndex: -1 }).focus();
  }

  function offer(draft) {
    const button = (label, className, act) => {
      const onclick = () => {
        notice.remove();
        act();
      };
      return element("button", { type: "button", className, onclick }, label);
    };
    const buttons = [
      button("Restore", "button secondary small", () => {
        document.getElementById("restored")?.remove();
        restore(draft);
      }),
      button("Discard", "link-button", () => storage?.removeItem(draft.name)),
    ];
    const notice = showNotice(describe(draft), element("div", { className: "actions" }, ...buttons));
  }

  for (const stored of draftsUnder(place).sort((one, other) => one.at - other.at)) {
    const draft = { ...stored, changes: await unseal(stored).catch(() => ({})) };
    if (differing(draft.changes).length) offer(draft);
    else resume(draft); // the server has sent these answers back, with its errors or questions
  }
  form.append(idInput);

  form.addEventListener("input", ({ target: { name } }) => {
    if (!name || !inputsNamed(name).length) return;
    history.scrollRestoration = "manual"; // or Back would scroll past the offer of this draft
    const draft = Object.assign(current, { id: (idInput.value = randomId()), at: Date.now() });
    draft.changes[name] = { was: draft.changes[name]?.was ?? valuesOf(name, true), now: valuesOf(name) };
    saving = saving.then(async () => {
      const sealed = await seal(draft.changes);
      if (draft.cancelled || isErased) return;
      storage?.setItem(draft.name, JSON.stringify({ id: draft.id, user, about, at: draft.at, ...sealed }));
    });
  });

  form.querySelector("[data-discard-draft]")?.addEventListener("click", () => {
    current.cancelled = true;
    forget(() => true, place);
  });

  // A browser that says it is offline may still reach a server on its own computer, so ask that first.
  let reached = false;
  form.addEventListener("submit", async (event) => {
    if (navigator.onLine || reached) return;
    event.preventDefault();
    reached = await fetch("/healthz").then(Boolean, () => false);
    if (reached) form.requestSubmit(event.submitter);
    else showNotice("Nothing was saved, because this computer is offline. Send it again when the network is back.");
  });
}
