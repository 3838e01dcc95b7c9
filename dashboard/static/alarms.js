// The banner and its sound.

import { fill, get } from "./requests.js";

const LOST_TICKS = 4; // seconds without an answer, whether the box refuses or hangs
const BEEP_EVERY_SECONDS = 3;
const SETTLE_MS = 800; // longer than a double click, and than it takes to see that the banner has changed

const [banner, lost, loggedOut] = ["banner", "lost", "logged-out"].map((id) => document.getElementById(id));
const silencers = document.querySelectorAll("[data-silence]");
let title = document.title;
let audio, asking, settling, clickedBanner, alarmed = false, hushed = false, unanswered = 0, lastTick = 0, lastBeep = -Infinity;

function tick() {
  // Ticks are counted, and a burst only once, so that neither a laptop's sleep nor an open dialog looks like an outage.
  if (performance.now() - lastTick > 500) unanswered += 1;
  lastTick = performance.now();
  if (unanswered > LOST_TICKS) show();
  ask();
}

async function ask() {
  if (asking) return;
  asking = true;
  try {
    const state = await (await get(banner.dataset.url)).json();
    if (!loggedOut.hidden) location.reload(); // someone has logged in, in another tab
    update(state.banner);
    document.getElementById("unreviewed").textContent = state.unreviewed;
    [alarmed, hushed, unanswered] = [state.ringing, false, 0];
  } catch {
    // The ticks tell of it.
  }
  asking = false;
  show();
}

// A click or a key that was meant for one alarm must not land on another that has just taken its place.
function update(html) {
  const alarms = () => [...banner.querySelectorAll("form")].map((form) => form.action + form.elements[0].value).join();
  const before = alarms();
  fill(banner, html);
  if (alarms() === before) return;
  banner.ariaDisabled = "true";
  clearTimeout(settling);
  settling = setTimeout(() => (banner.ariaDisabled = null), SETTLE_MS);
}

// Nor may a double click's second half land on the page, which moves up as the banner shrinks.
function dropStray(click) {
  const inBanner = banner.contains(click.target), isButton = click.target.closest("a, button");
  if (click.detail <= 1) clickedBanner = inBanner && isButton;
  if (click.detail > 1 ? clickedBanner : inBanner && isButton && banner.ariaDisabled) click.preventDefault();
}

// The page stays, since the login page would be silent. What it showed goes, as it is no longer this viewer's to see.
function logOut() {
  if (!loggedOut.hidden) return;
  for (const part of document.querySelectorAll("main, nav > a")) part.remove();
  fill(banner, "");
  [loggedOut.hidden, hushed, title] = [false, false, "Doorsight"];
  show();
}

function show() {
  lost.hidden = unanswered <= LOST_TICKS || !loggedOut.hidden;
  const blind = !loggedOut.hidden ? "Logged out" : !lost.hidden && "No connection";
  document.title = blind ? `⚠ ${blind} · ${title}` : alarmed ? `⚠ ${title}` : title;
  for (const button of silencers) button.hidden = hushed;
  ring(blind ? !hushed : alarmed);
}

function ring(ringing) {
  const silenced = audio?.state === "suspended"; // browsers allow no sound before the first click
  document.getElementById("muted").hidden = !(ringing && silenced);
  if (!ringing) return;
  audio ??= new AudioContext();
  if (audio.state !== "running" || audio.currentTime - lastBeep < BEEP_EVERY_SECONDS) return;
  lastBeep = audio.currentTime;
  [880, 660].forEach((frequency, index) => beep(frequency, lastBeep + index * 0.25));
}

function beep(frequency, start) {
  const tone = new OscillatorNode(audio, { frequency });
  const volume = new GainNode(audio);
  volume.gain.setValueAtTime(0.3, start).exponentialRampToValueAtTime(0.001, start + 0.5);
  tone.connect(volume).connect(audio.destination);
  tone.start(start);
  tone.stop(start + 0.5);
}

// Say so before the first alarm, on the page that is left open to wait for one.
const soundHint = document.getElementById("sound-hint");
if (soundHint && !navigator.userActivation.hasBeenActive) {
  audio = new AudioContext();
  audio.onstatechange = () => (soundHint.hidden = audio.state === "running");
  setTimeout(audio.onstatechange, 500);
}

for (const gesture of ["click", "keydown"]) document.addEventListener(gesture, () => audio?.resume());
for (const button of silencers) button.onclick = () => ((hushed = true), show());
loggedOut.querySelector("a").onclick = (event) => (event.preventDefault(), location.reload()); // by way of the login page
document.addEventListener("click", dropStray);
document.addEventListener("logged-out", logOut);
document.addEventListener("changed", ask);
new Worker(new URL("tick.js", import.meta.url)).onmessage = tick;
ask();
