"use strict";
// Words reach the page only through textContent and fillText, so none can become markup.
const byId = (id) => document.getElementById(id);
const { words, points, groups, groupNames, colours, neighbours, method, unknown } = JSON.parse(
  byId("data").textContent,
);
const canvas = byId("map");
const pen = canvas.getContext("2d");
const folded = words.map((word) => word.toLowerCase());
const MOST_LABELS = 400;
const REACH = 14; // How near the pointer must come to a dot, in pixels.

let view = { x: 0, y: 0, zoom: 1 };
let size = { width: 0, height: 0 };
let matches = null; // The words that the search finds, best first.
let current = -1; // The word whose neighbours are shown.
let labels = [];
let frame = 0;

const colourOf = (group) => colours[group % colours.length];
const spread = () => [0.88 * view.zoom * size.width, -0.9 * view.zoom * size.height];

function placeOf(i) {
  const [across, up] = spread();
  return [
    size.width / 2 + (points[i][0] - view.x) * across,
    size.height / 2 + (points[i][1] - view.y) * up,
  ];
}

function element(parent, tag, text = "") {
  const child = parent.appendChild(document.createElement(tag));
  child.textContent = text;
  return child;
}

function draw() {
  size = { width: canvas.clientWidth, height: canvas.clientHeight };
  canvas.width = size.width * devicePixelRatio;
  canvas.height = size.height * devicePixelRatio;
  pen.scale(devicePixelRatio, devicePixelRatio);
  const near = current < 0 ? [] : neighbours[current].map(([i]) => i);
  const stressed = new Set([...(current < 0 ? [] : [current]), ...near, ...(matches ?? [])]);
  const faded = (i) => matches !== null && !stressed.has(i);
  const visible = [...new Set([...stressed, ...words.keys()])].filter((i) => {
    const [x, y] = placeOf(i);
    return x > 0 && y > 0 && x < size.width && y < size.height;
  });
  pen.strokeStyle = "#999";
  for (const i of near) {
    pen.moveTo(...placeOf(current));
    pen.lineTo(...placeOf(i));
  }
  pen.stroke();
  const radius = visible.length > 3000 ? 1.2 : visible.length > 500 ? 2 : 3;
  for (const i of visible) {
    pen.globalAlpha = stressed.has(i) ? 1 : faded(i) ? 0.12 : 0.5;
    pen.fillStyle = colourOf(groups[i]);
    pen.beginPath();
    pen.arc(...placeOf(i), stressed.has(i) ? 4 : radius, 0, 2 * Math.PI);
    pen.fill();
  }
  drawLabels(visible, stressed, faded);
  showTip();
}

// Earlier words choose first, and zooming in makes room for the rest.
function drawLabels(visible, stressed, faded) {
  labels = [];
  Object.assign(pen, { textBaseline: "middle", strokeStyle: "#fff", lineWidth: 3, lineJoin: "round" });
  for (const i of visible.slice(0, 8 * MOST_LABELS)) {
    pen.font = `${stressed.has(i) ? "bold " : ""}12px system-ui, sans-serif`;
    const text = words[i].length > 40 ? words[i].slice(0, 39) + "…" : words[i];
    const [x, y] = placeOf(i);
    const width = pen.measureText(text).width;
    const isFree = (left) =>
      left > 0 &&
      left + width < size.width &&
      labels.every((b) => Math.abs(b.y - y) > 14 || left > b.right + 6 || left + width < b.left - 6);
    const left = [x + 6, x - 6 - width].find(isFree);
    if (left === undefined) continue;
    pen.globalAlpha = faded(i) ? 0.3 : 1;
    pen.fillStyle = groupNames.length ? colourOf(groups[i]) : "#222";
    pen.strokeText(text, left, y);
    pen.fillText(text, left, y);
    if (labels.push({ i, y, left, right: left + width }) === MOST_LABELS) break;
  }
}

function showTip() {
  const tip = byId("tip");
  tip.hidden = current < 0;
  if (tip.hidden) return;
  tip.replaceChildren();
  const rows = neighbours[current].map(([i, cosine]) => [words[i], cosine.toFixed(2)]);
  for (const cells of [[words[current], groupNames[groups[current]] ?? ""], ...rows]) {
    const row = element(tip, "div");
    cells.forEach((cell) => element(row, "span", cell));
  }
  // In the corner furthest from the word, so that its neighbours stay in sight.
  const [x, y] = placeOf(current);
  const top = y > size.height / 2 ? 10 : size.height - tip.offsetHeight - 10;
  tip.style.left = `${x > size.width / 2 ? 10 : size.width - tip.offsetWidth - 10}px`;
  tip.style.top = `${canvas.offsetTop + top}px`;
}

function redraw() {
  cancelAnimationFrame(frame);
  frame = requestAnimationFrame(draw);
}

function wordAt(x, y) {
  let [best, least] = [-1, REACH];
  for (const i of words.keys()) {
    const place = placeOf(i);
    const distance = Math.hypot(place[0] - x, place[1] - y);
    if (distance < least) [best, least] = [i, distance];
  }
  const label = labels.find((b) => x >= b.left && x <= b.right && Math.abs(y - b.y) < 7);
  return label && least > 4 ? label.i : best;
}

function search() {
  const query = byId("search").value.trim().toLowerCase();
  const rank = (i) => (folded[i] === query ? 0 : folded[i].startsWith(query) ? 1 : 2);
  matches = query ? [...words.keys()].filter((i) => folded[i].includes(query)) : null;
  matches?.sort((i, j) => rank(i) - rank(j));
  current = matches?.[0] ?? -1;
  byId("status").textContent = `${matches ? `${matches.length} of ` : ""}${words.length} words`;
  redraw();
}

function point(event) {
  if (event.buttons && event.type === "pointermove") {
    const [across, up] = spread();
    view.x -= event.movementX / across;
    view.y -= event.movementY / up;
  } else {
    const word = wordAt(event.offsetX, event.offsetY);
    if (word === current) return;
    current = word < 0 ? (matches?.[0] ?? -1) : word;
  }
  redraw();
}

canvas.onpointermove = canvas.onpointerdown = point;
canvas.onwheel = (event) => {
  event.preventDefault();
  const [across, up] = spread();
  const zoom = Math.min(Math.max(view.zoom * 2 ** (-event.deltaY / 300), 0.5), 1000);
  const share = 1 - view.zoom / zoom; // Keeps what is under the pointer in its place.
  view.x += (share * (event.offsetX - size.width / 2)) / across;
  view.y += (share * (event.offsetY - size.height / 2)) / up;
  view.zoom = zoom;
  redraw();
};
byId("search").oninput = search;
byId("search").onkeydown = (event) => {
  if (event.key !== "Enter" || !matches?.length) return;
  current = matches[0];
  view = { x: points[current][0], y: points[current][1], zoom: Math.max(view.zoom, 4) };
  redraw();
};
byId("reset").onclick = () => {
  view = { x: 0, y: 0, zoom: 1 };
  byId("search").value = "";
  search();
};

groupNames.forEach((name, group) => {
  element(byId("legend"), "span", `● ${name}`).style.color = colourOf(group);
});
byId("note").textContent =
  `${method}. Hover for nearest neighbours, scroll to zoom, drag to move; Enter goes to a match.` +
  (unknown.length ? ` No vector for: ${unknown.join(", ")}` : "");
new ResizeObserver(redraw).observe(canvas);
search();
