// Conveniences only: every page works without this file.

const on = (type, selector, act) =>
  document.addEventListener(type, (event) => {
    const element = event.target.closest?.(selector);
    if (element) act(element, event);
  });

const reveal = () => document.querySelectorAll("[data-needs-script]").forEach((element) => (element.hidden = false));
reveal();
document.addEventListener("htmx:afterSwap", reveal);

// On a phone the admin's menu scrolls sideways. `scrollIntoView` would also move where the Tab key starts.
const section = document.querySelector(".sections [aria-current]");
if (section) section.closest("ul").scrollLeft = section.offsetLeft - (innerWidth - section.offsetWidth) / 2;

on("click", "[data-print]", () => print());
addEventListener("beforeprint", () => document.querySelectorAll("details[data-printed]").forEach((fold) => (fold.open = true)));

// <button data-copy="ID"> copies that element's text, and says so in the role="status" element beside it.
on("click", "[data-copy]", async (button) => {
  const source = document.getElementById(button.dataset.copy);
  const status = button.parentElement.querySelector("[role=status]");
  try {
    await navigator.clipboard.writeText(source.textContent);
    status.textContent = "Copied.";
  } catch {
    // Browsers keep the clipboard from pages that are served without TLS.
    source.closest("details")?.setAttribute("open", "");
    getSelection().selectAllChildren(source);
    status.textContent = "Selected. Press Ctrl+C to copy it.";
  }
});

// Not every browser opens a folded section for a link that points into it.
document.getElementById(location.hash.slice(1))?.closest("details")?.setAttribute("open", "");

// The browser's own jump would leave the field's label and error above the top of the window.
on("click", ".error-summary a", (link, event) => {
  const input = document.getElementById(link.hash.slice(1));
  if (!input) return;
  event.preventDefault();
  input.closest("details")?.setAttribute("open", "");
  (input.closest(".field") ?? input).scrollIntoView();
  input.focus({ preventScroll: true });
});

// A poll that was redirected has no fragment to swap in. It may be the first to learn that the session ended.
document.addEventListener("htmx:beforeSwap", ({ detail }) => {
  const reached = new URL(detail.xhr.responseURL);
  if (reached.pathname === location.pathname) return;
  detail.shouldSwap = false;
  const signIn = new URL(document.getElementById("idle").dataset.signIn, location);
  location.replace(reached.pathname === signIn.pathname ? signIn : reached);
});
