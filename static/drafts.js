// Keeps what is typed into a <form data-draft> until the server has acted on it, and puts it back when the
// same user opens that form again in the same tab. A draft is encrypted with a key that only their pages carry.

const PREFIX = "draft ";
const KEPT_FOR = 4 * 3600_000; // ms
const { user, draftKey, received } = document.getElementById("idle").dataset;
const form = document.querySelector("form[data-draft]");
const place = `${PREFIX}${user} ${location.pathname}${location.search}`;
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

function forget(isSpent) {
  for (const [name, stored] of Object.entries(storage ?? {})) {
    if (name.startsWith(PREFIX) && isSpent(JSON.parse(stored))) storage.removeItem(name);
  }
}

forget(
  (draft) =>
    received.split(" ").includes(draft.id) || Date.now() - draft.at > KEPT_FOR || (draft.changes && draft.user !== user),
);
document.getElementById("sign-out").addEventListener("submit", () => forget((draft) => draft.changes));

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

function say(text, action) {
  form.querySelector("[data-draft-notice]")?.remove();
  const notice = Object.assign(document.createElement("p"), { className: "notice warning", role: "alert" });
  notice.dataset.draftNotice = "";
  notice.append(text, " ", action ?? "");
  form.prepend(notice);
  notice.scrollIntoView({ block: "nearest" });
}

// A field that someone else has changed meanwhile keeps its newer value.
function restore(changes, at) {
  const differing = Object.keys(changes).filter((name) => inputsNamed(name).length && valuesOf(name, true) !== changes[name].now);
  if (!differing.length) return;
  const overtaken = differing.filter((name) => valuesOf(name, true) !== changes[name].was);
  for (const name of differing) {
    if (overtaken.includes(name)) delete changes[name];
    else setValues(name, JSON.parse(changes[name].now));
  }
  const discard = Object.assign(document.createElement("button"), { type: "button", className: "link-button" });
  discard.append("Discard it");
  discard.addEventListener("click", () => {
    storage.removeItem(place);
    location.replace(location.pathname + location.search);
  });
  const time = new Date(at).toLocaleTimeString("en-GB", { hour: "2-digit", minute: "2-digit", timeZoneName: "short" });
  const except = overtaken.length ? " Where an answer has changed since, the newer one is shown." : "";
  say(`Not saved yet: this is what you typed at ${time}. Check that it is for this patient.${except}`, discard);
}

if (form) {
  const stored = JSON.parse(storage?.getItem(place) ?? null);
  const changes = stored ? await unseal(stored).catch(() => ({})) : {};
  const id = Object.assign(document.createElement("input"), { type: "hidden", name: "draft_id", value: stored?.id ?? "" });
  let saving = Promise.resolve();
  form.append(id);
  restore(changes, stored?.at);

  form.addEventListener("input", ({ target: { name } }) => {
    if (!name || !inputsNamed(name).length) return;
    history.scrollRestoration = "manual"; // or Back would scroll past the notice that these are not saved
    changes[name] = { was: changes[name]?.was ?? valuesOf(name, true), now: valuesOf(name) };
    const draft = { id: (id.value = crypto.getRandomValues(new Uint32Array(2)).join("")), user, at: Date.now() };
    saving = saving.then(async () => storage?.setItem(place, JSON.stringify({ ...draft, ...(await seal(changes)) })));
  });

  // A browser that says it is offline may still reach a server on its own computer, so ask that first.
  let reached = false;
  form.addEventListener("submit", async (event) => {
    if (navigator.onLine || reached) return;
    event.preventDefault();
    reached = await fetch("/healthz").then(Boolean, () => false);
    if (reached) form.requestSubmit(event.submitter);
    else say("Nothing was saved, because this computer is offline. Send it again when the network is back.");
  });
}
