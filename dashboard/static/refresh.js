// Parts marked `data-refresh` follow the page as it would be if loaded now. Only what differs is touched, so the
// keyboard's place and selected text stay as they are.

import { get, whileVisible } from "./requests.js";

const PAUSE_MS = 2000;

const parts = [...document.querySelectorAll("[data-refresh]")];

whileVisible(PAUSE_MS, refresh);
document.addEventListener("changed", refresh);

async function refresh() {
  const html = await get(location.href).then((response) => response.text()).catch(() => null);
  const page = html && new DOMParser().parseFromString(html, "text/html");
  for (const part of parts) {
    if (page) patch(part, page.getElementById(part.id));
    else part.classList.add("stale");
  }
}

function patch(node, wanted) {
  if (node.isEqualNode(wanted)) return;
  if (!node.attributes) return void (node.data = wanted.data);
  for (const { name } of [...node.attributes]) if (!wanted.hasAttribute(name)) node.removeAttribute(name);
  for (const { name, value } of wanted.attributes) if (node.getAttribute(name) !== value) node.setAttribute(name, value);
  const keys = new Set([...wanted.childNodes].map(key));
  for (const child of [...node.childNodes]) if (!keys.has(key(child))) child.remove();
  let next = node.firstChild;
  for (const child of [...wanted.childNodes]) {
    while (next && child.attributes && !next.attributes) next = drop(next); // the spacing of a child that has gone
    if (next && key(next) === key(child)) {
      patch(next, child);
      next = next.nextSibling;
    } else node.insertBefore(child, next);
  }
  while (next) next = drop(next);
}

// A link, a form or a row is never turned into another, which someone may be about to click.
function key(node) {
  return [node.nodeName, ...["href", "action", "data-key"].map((name) => node.getAttribute?.(name))].join(" ");
}

function drop(node) {
  const next = node.nextSibling;
  node.remove();
  return next;
}
