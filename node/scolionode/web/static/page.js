// Live updates and dropping a file. Everything else works without a script.

const REFRESH_MS = 5000;
const USERS_OWN = ["open", "disabled", "data-enlarged"];

// Updates the parts marked data-live in place, so that focus, a selection and an open section all stay.
async function refresh() {
  if (document.hidden) return;
  let response, html;
  try {
    // The header keeps a page that nobody looks at from holding its session open.
    response = await fetch(location.href, { headers: { "X-Refresh": "1" }, signal: AbortSignal.timeout(20000) });
    html = await response.text();
  } catch {
    response = null;
  }
  if (response?.redirected) return location.reload();
  const fresh = new DOMParser().parseFromString(html ?? "", "text/html");
  const cause = fresh.getElementById("explanation")?.textContent ?? "The node does not answer.";
  Object.assign(document.getElementById("offline"), { hidden: Boolean(response?.ok), textContent: `${cause} What you see may be out of date.` });
  if (!response?.ok) return;
  for (const part of document.querySelectorAll("[data-live]")) {
    const next = fresh.getElementById(part.id);
    if (next) Idiomorph.morph(part, next, { callbacks: { beforeAttributeUpdated: (name) => !USERS_OWN.includes(name) } });
  }
}

function keepFresh() {
  setTimeout(() => refresh().finally(keepFresh), REFRESH_MS);
}

function offerDrop(form) {
  const zone = form.querySelector(".drop");
  const input = form.querySelector("input[type=file]");
  const problem = document.getElementById("problem");
  const send = (files) => {
    if (!files.length) return;
    const tooLarge = files[0].size > Number(form.dataset.limit);
    problem.textContent = files.length > 1 ? "Drop one file at a time." : tooLarge ? form.dataset.refusal : "";
    problem.hidden = !problem.textContent;
    if (!problem.hidden) return;
    input.files = files;
    zone.querySelector("strong").textContent = "Measuring…";
    form.submit();
  };
  input.addEventListener("change", () => send(input.files));
  // On the whole page, since a browser leaves the page to open a file that misses the target.
  addEventListener("dragover", (event) => {
    event.preventDefault();
    zone.classList.add("over");
  });
  addEventListener("dragleave", () => zone.classList.remove("over"));
  addEventListener("drop", (event) => {
    event.preventDefault();
    zone.classList.remove("over");
    send(event.dataTransfer.files);
  });
}

addEventListener("click", ({ target }) => {
  const row = target.closest("tr[data-link]");
  target.closest(".picture")?.toggleAttribute("data-enlarged");
  if (row && !target.closest("a") && getSelection().isCollapsed) row.querySelector("a").click();
});
addEventListener("click", async ({ target }) => {
  if (!target.matches("[data-copy]")) return;
  try {
    await navigator.clipboard.writeText(target.dataset.copy);
    target.textContent = "Copied";
  } catch {
    target.textContent = "The browser does not allow copying";
  }
});
addEventListener("keydown", ({ key }) => {
  if (key === "Escape") document.querySelector("[data-enlarged]")?.removeAttribute("data-enlarged");
});
// An echo to a host that is down takes a while.
addEventListener("submit", ({ target, submitter }) => {
  if (target.method === "post" && submitter) submitter.disabled = true;
});
// A page kept for the Back button would show patients after signing out.
addEventListener("pageshow", ({ persisted }) => persisted && location.reload());

// Good news is about one moment, and must not stand above a later failure.
setTimeout(() => document.querySelector("#notice.good")?.remove(), REFRESH_MS);
if (document.querySelector("[data-live]")) keepFresh();
document.querySelectorAll("form#upload").forEach(offerDrop);
