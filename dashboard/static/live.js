// Live pictures, and the parts of a page that keep themselves up to date.

import { fill, get, whileVisible } from "./requests.js";

const PICTURE_PAUSE_MS = 120;
const STALE_MS = 2000;

for (const part of document.querySelectorAll("[data-poll]")) {
  const layout = () => part.querySelector("[data-reload-on-change]")?.dataset.reloadOnChange;
  const first = layout();
  whileVisible(1000, async () => {
    fill(part, await (await get(part.dataset.poll)).text());
    if (layout() !== first) location.reload(); // as when a camera was added
  });
}

function label([name, left, top]) {
  const element = Object.assign(document.createElement("bdi"), { textContent: name });
  element.style.setProperty("--left", `${left * 100}%`);
  element.style.setProperty("--top", `${top * 100}%`);
  return element;
}

for (const canvas of document.querySelectorAll("canvas[data-feed]")) {
  const cover = canvas.parentElement.querySelector("p"), names = canvas.parentElement.querySelector(".names");
  let inSight = false, shown = "", staling;
  const veil = (text) => (names.replaceChildren(), Object.assign(cover, { textContent: text, hidden: false }));
  new IntersectionObserver((entries) => (inSight = entries.at(-1).isIntersecting)).observe(canvas);

  whileVisible(PICTURE_PAUSE_MS, async () => {
    if (!inSight) return;
    const response = await get(`${canvas.dataset.feed}?after=${shown}`).catch(() => null);
    if (response?.status === 204) return; // nothing newer yet
    if (response?.headers.get("Content-Type") === "image/jpeg") {
      const picture = await createImageBitmap(await response.blob());
      [canvas.width, canvas.height] = [picture.width, picture.height];
      canvas.getContext("2d").drawImage(picture, 0, 0);
      picture.close();
      names.replaceChildren(...JSON.parse(response.headers.get("X-Names")).map(label));
      [shown, cover.hidden] = [response.headers.get("X-Frame"), true];
      // An old picture must never pass for a live one, whatever has hung.
      clearTimeout(staling);
      staling = setTimeout(veil, STALE_MS, "Not live: waiting for a new picture.");
      return;
    }
    clearTimeout(staling);
    canvas.getContext("2d").clearRect(0, 0, canvas.width, canvas.height); // a paused camera shows nobody
    veil(response ? await response.text() : "No connection to Doorsight.");
    shown = "";
    await new Promise((resolve) => setTimeout(resolve, 500));
  });
}
