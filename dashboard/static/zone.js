// Drawing a camera's zone, by pointer or by keyboard. Corners run from 0 to 1.

const STEP = 0.025;
const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };

const sheet = document.getElementById("zone");
const field = document.getElementById("corners");
const corners = JSON.parse(field.value);
let cursor = [0.5, 0.5];

const within = (value) => Math.round(Math.min(Math.max(value, 0), 1) * 1000) / 1000;
const dots = (points) => points.map((point) => `M${point}h0`).join("");

function draw() {
  const unchanged = String(corners) === String(JSON.parse(field.defaultValue));
  field.value = unchanged ? field.defaultValue : JSON.stringify(corners);
  sheet.querySelector("polygon").setAttribute("points", corners.join(" "));
  sheet.querySelector(".corners").setAttribute("d", dots(corners));
  sheet.querySelector(".cursor").setAttribute("d", dots([cursor]));
}

sheet.onclick = (event) => {
  const { left, top, width, height } = sheet.getBoundingClientRect();
  corners.push([within((event.clientX - left) / width), within((event.clientY - top) / height)]);
  draw();
};

sheet.onkeydown = (event) => {
  if (event.key in ARROWS) cursor = cursor.map((value, axis) => within(value + STEP * ARROWS[event.key][axis]));
  else if (event.key === "Enter" || event.key === " ") corners.push(cursor);
  else if (event.key === "Backspace") corners.pop();
  else return;
  event.preventDefault();
  draw();
};

document.getElementById("undo-corner").onclick = () => (corners.pop(), draw());
document.getElementById("clear-zone").onclick = () => (corners.splice(0), draw());
draw();
