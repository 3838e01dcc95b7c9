// The banner and its sound.

import { fill, get } from "./requests.js";

const FAILURES_TO_TELL = 3;
const BEEP_EVERY_SECONDS = 3;

const banner = document.getElementById("banner");
const title = document.title;
let audio, asking, ringing = false, failures = 0, lastBeep = -Infinity;

async function ask() {
  if (asking) return;
  asking = true;
  try {
    const state = await (await get(banner.dataset.url)).json();
    fill(banner, state.banner);
    document.getElementById("unreviewed").textContent = state.unreviewed;
    document.title = state.ringing ? `⚠ ${title}` : title;
    [ringing, failures] = [state.ringing, 0];
  } catch {
    failures += 1;
  }
  asking = false;
  document.getElementById("lost").hidden = failures < FAILURES_TO_TELL;
  ring();
}

function ring() {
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
document.addEventListener("changed", ask);
new Worker(new URL("tick.js", import.meta.url)).onmessage = ask;
ask();
