// Conveniences only: every page works without this file.

// <input data-finds="ID"> hides those children of that element whose name does not hold what is typed.
document.addEventListener("input", ({ target }) => {
  if (!target.dataset.finds) return;
  const wanted = target.value.trim().toLowerCase();
  for (const row of document.getElementById(target.dataset.finds).children) {
    row.hidden = !row.firstElementChild.textContent.toLowerCase().includes(wanted);
  }
});
document.addEventListener("keydown", (event) => {
  if (event.key === "Enter" && event.target.dataset.finds) event.preventDefault();
});

// The second half of a double click would upload a second copy, or issue a second token.
document.addEventListener("click", (event) => {
  if (event.detail > 1 && event.target.closest("form button")) event.preventDefault();
});

// Accepting a question's suggestions shows them in its empty boxes, as the server will read them.
document.addEventListener("change", ({ target }) => {
  if (target.type !== "checkbox") return;
  for (const select of target.closest(".question")?.querySelectorAll("[data-suggested]") ?? []) {
    if (target.checked) select.value ||= select.dataset.suggested;
    else if (select.value === select.dataset.suggested) select.value = "";
  }
});

// A poll renews a run's chart. Leave it alone while it is the same, or while its numbers are being read.
document.addEventListener("htmx:oobBeforeSwap", (event) => {
  const { target, fragment } = event.detail;
  const source = (chart) => chart.querySelector("img")?.getAttribute("src");
  if (source(target) === source(fragment) || target.matches(":focus-within")) event.preventDefault();
});
