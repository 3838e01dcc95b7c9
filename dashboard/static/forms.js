// Forms are sent from here, so that a refusal loses nothing that was typed or chosen.

import { carryTo, tell } from "./drafts.js";
import { SCRIPT_HEADERS } from "./requests.js";

document.addEventListener("submit", (event) => {
  const form = event.target;
  if (form.getAttribute("method") !== "post") return carryTo(form.getAttribute("action") ?? location);
  if ("download" in form.dataset) return;
  event.preventDefault();
  if (form.ariaBusy || (form.dataset.confirm && !confirm(form.dataset.confirm))) return;
  form.querySelector(":scope > .refusal")?.remove();
  dropVerdict(form);
  const data = new FormData(form, event.submitter);
  const files = [...data.values()].filter((value) => value.name);
  const { maxBytes, maxFiles } = form.querySelector("[data-max-bytes]")?.dataset ?? {};
  const bytes = files.reduce((sum, file) => sum + file.size, 0);
  if (bytes > Number(maxBytes)) refuse(form, `That is too large: the limit is ${maxBytes / 1e6} MB.`);
  else if (files.length > Number(maxFiles)) refuse(form, `That is over ${maxFiles} files. Import a zip of them instead.`);
  else send(form, event.submitter?.getAttribute("formaction") ?? form.getAttribute("action"), data);
});

// The outcome of a test holds only for what was tested.
const dropVerdict = (form) => document.getElementById(form?.dataset.into)?.querySelector("[data-verdict]")?.parentElement.replaceChildren();
document.addEventListener("input", (event) => dropVerdict(event.target.form));

function send(form, url, data) {
  const request = new XMLHttpRequest(); // fetch cannot tell how far an upload has got
  const progress = form.querySelector("progress");
  form.ariaBusy = "true";
  if (progress) {
    progress.hidden = false;
    request.upload.onprogress = (event) => (progress.value = event.loaded / event.total);
    request.upload.onload = () => progress.removeAttribute("value");
  }
  request.open("POST", url);
  request.responseType = "json";
  for (const header of Object.entries(SCRIPT_HEADERS)) request.setRequestHeader(...header);
  request.setRequestHeader("X-CSRFToken", document.querySelector("meta[name=csrf-token]").content);
  request.onloadend = () => {
    const answer = request.response ?? { error: unanswered(request.status) };
    if (answer.location) {
      carryTo(answer.location, { done: form, result: answer.result });
      return location.assign(answer.location);
    }
    if (request.status === 409 && form.elements.version) {
      carryTo(location, { outdated: form, refusal: answer.error });
      return location.reload();
    }
    form.ariaBusy = null;
    if (progress) progress.hidden = true;
    if (answer.saved) form.reset();
    if (answer.error) refuse(form, answer.error);
    else if (answer.result) show(document.getElementById(form.dataset.into), answer.result);
    else document.dispatchEvent(new Event("changed"));
  };
  request.send(data);
}

function unanswered(status) {
  return status === 413 ? "That is too large to upload." : "Doorsight did not answer. Check the connection and try again.";
}

function show(element, html) {
  element.innerHTML = html;
  element.scrollIntoView({ block: "nearest" });
}

function refuse(form, text) {
  for (const earlier of document.querySelectorAll("main > .note.good[role=status]")) earlier.remove();
  tell(form, "refusal bad", text).scrollIntoView({ block: "nearest" });
}

// A page that the Back button brings back must not stay busy, or show what has since changed.
addEventListener("pageshow", (event) => event.persisted && location.reload());

// A file that misses its area would be opened in place of the page, and what was typed would be lost.
for (const type of ["dragover", "drop"]) {
  document.addEventListener(type, (event) => {
    if (!event.dataTransfer.types.includes("Files") || event.target.matches?.("[type=file]")) return;
    event.preventDefault();
    event.dataTransfer.dropEffect = "none";
  });
}

// The file input covers its whole area, so the browser itself takes the drop.
for (const area of document.querySelectorAll(".drop")) {
  const input = area.querySelector("input");
  input.ondragenter = () => area.classList.add("over");
  input.ondragleave = () => area.classList.remove("over");
  input.ondrop = (event) => {
    area.classList.remove("over");
    input.form.querySelector(":scope > .refusal")?.remove();
    // The browser would take a folder for a file, and fail only when it came to send it.
    if (input.webkitdirectory || ![...event.dataTransfer.items].some((item) => item.webkitGetAsEntry()?.isDirectory)) return;
    event.preventDefault();
    const other = input.form.querySelector("[webkitdirectory]");
    refuse(input.form, `That is a folder. ${other ? "Drop it on the area for a folder." : "Drop the photos that are in it."}`);
  };
  input.onchange = () => {
    const names = [...input.files].map((file) => file.name);
    area.querySelector("output").textContent = names.length > 4 ? `${names.length} files` : names.join(", ");
    for (const stale of input.form.querySelectorAll("[data-about-files]")) stale.remove();
    if ("sendAtOnce" in input.form.dataset && input.files.length) input.form.requestSubmit();
  };
}

document.addEventListener("click", (event) => {
  const values = event.target.closest("[data-fill]")?.dataset.fill;
  for (const [id, value] of Object.entries(JSON.parse(values ?? "{}"))) {
    Object.assign(document.getElementById(id), { value }).focus();
  }
});

document.addEventListener("keydown", (event) => {
  const typing = event.target.matches("textarea, select, input:not([type=checkbox], [type=radio])");
  if (typing && event.key === "Escape") event.target.blur();
  if (typing || event.repeat || event.ctrlKey || event.metaKey || event.altKey) return;
  const target = document.querySelector(`[aria-keyshortcuts="${CSS.escape(event.key.toLowerCase())}"]`);
  if (!target) return;
  event.preventDefault();
  target.focus();
  target.click();
});
