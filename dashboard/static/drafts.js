// Saving one form loads the page anew. What was typed into its other forms is carried across, and so is any word on
// how the saving went. It is held only from the one page to the next, but a browser may write that to disk. So a line
// of text is taken for a secret, as an address or a URL can be, unless its field is known to hold none.

const KEY = "carried";
const FIELDS = "textarea[name], select[name], input[name]:not([type=hidden], [type=password], [type=file])";
const PLAIN_TYPES = "textarea, select, [type=checkbox], [type=radio], [type=number], [type=date], [type=time], [type=datetime-local]";
const PLAIN_NAMES = ["name", "reason", "external_id", "corners", "pixel_aspect", "walker"];
const ADDRESS = /:\/\/|:\S*@/; // pasted into the wrong field

const forms = () => [...document.querySelectorAll("form[method=post]")];
const fieldsOf = (form) => [...form.querySelectorAll(FIELDS)];
const formKey = (form) => form.getAttribute("action");
const isTick = (field) => field.matches("[type=checkbox], [type=radio]");
const fieldKey = (field) => (isTick(field) ? `${field.name}=${field.value}` : field.name);
const typed = (field) => (isTick(field) ? field.checked : field.value);
const savedOption = (field) => field.querySelector("[selected]") ?? field.options[0];
const saved = (field) => (field.options ? savedOption(field)?.value : isTick(field) ? field.defaultChecked : field.defaultValue);
const isEdited = (form) => fieldsOf(form).some((field) => typed(field) !== saved(field));
const isPlain = (field) => field.matches(PLAIN_TYPES) || (PLAIN_NAMES.includes(field.name) && !ADDRESS.test(field.value));
// Enough to tell that a value has changed, and too little to tell what it was.
const checksum = (value) => [...String(value)].reduce((sum, one) => (sum * 31 + one.codePointAt(0)) % 65521, 0);

function draftOf(field) {
  const edited = typed(field) !== saved(field);
  return { was: checksum(saved(field)), edited, value: edited && isPlain(field) ? typed(field) : undefined };
}

// `done` has been saved. `outdated` has not, and `refusal` says why. `result` is HTML for the top of the next page.
export function carryTo(url, { done, outdated, refusal, result } = {}) {
  const path = new URL(url, location).pathname;
  const drafts = {};
  for (const form of path === location.pathname ? forms() : []) {
    if (form !== outdated && (form === done || !isEdited(form))) continue;
    const fields = fieldsOf(form).map((field) => [fieldKey(field), draftOf(field)]);
    drafts[formKey(form)] = { fields: Object.fromEntries(fields), refusal: form === outdated && refusal };
  }
  if (result || Object.keys(drafts).length) sessionStorage.setItem(KEY, JSON.stringify({ path, drafts, result }));
}

export function tell(form, className, text) {
  const note = Object.assign(document.createElement("p"), { className: `note ${className}`, role: "alert" });
  note.textContent = text;
  return form.appendChild(note);
}

// Only what the user edited is put back. The other fields show what is saved now.
function restore(form, { fields, refusal }) {
  const changes = [], withheld = [];
  for (const field of fieldsOf(form)) {
    const draft = fields[fieldKey(field)];
    if (!draft) continue;
    if (draft.was !== checksum(saved(field))) changes.push(change(field));
    const isGone = field.options && ![...field.options].some((option) => option.value === draft.value);
    if (draft.edited && draft.value === undefined) withheld.push(`Type “${labelOf(field)}” again: it may hold a secret, so it was not kept.`);
    else if (draft.edited && !isGone) field[isTick(field) ? "checked" : "value"] = draft.value;
  }
  const edits = isEdited(form) || withheld.length ? ["Your changes here are not saved yet.", ...withheld] : [];
  if (refusal) tell(form, "refusal bad", [refusal, ...changes, ...edits].join(" ")).scrollIntoView({ block: "nearest" });
  else if (edits.length) tell(form, "unsaved warn", [...changes, ...edits].join(" "));
}

function labelOf(field) {
  return field.ariaLabel ?? field.labels[0]?.firstChild.textContent.trim();
}

function change(field) {
  const label = labelOf(field);
  if (field.hidden || isTick(field)) return `${label || "A choice"} has been changed.`;
  const value = field.options ? savedOption(field).text : saved(field);
  return `${label} is now ${value ? `“${value}”` : "empty"}.`;
}

const { path, drafts, result } = JSON.parse(sessionStorage.getItem(KEY)) ?? {};
sessionStorage.removeItem(KEY);
if (path === location.pathname) {
  if (result) document.querySelector("main > :not(.note)").insertAdjacentHTML("beforebegin", result);
  for (const form of forms()) if (formKey(form) in drafts) restore(form, drafts[formKey(form)]);
}
