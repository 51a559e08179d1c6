"use strict";
const element = (id) => document.getElementById(id);
const maps = JSON.parse(element("maps").textContent);
const canvas = element("heat-map");
// Five stops of viridis, as in the figures.
const STOPS = [[68, 1, 84], [59, 82, 139], [33, 145, 140], [94, 201, 98], [253, 231, 37]];
let shown;

function colour(share) {
  const position = share * (STOPS.length - 1);
  const below = Math.min(Math.floor(position), STOPS.length - 2);
  const mixed = STOPS[below].map((c, i) => c + (STOPS[below + 1][i] - c) * (position - below));
  return `rgb(${mixed.map(Math.round)})`;
}

function draw() {
  const die = maps[element("die").value];
  const operation = element("operation").value;
  const cycles = die.cycles[operation];
  const rows = [...die.sms.keys()].sort((a, b) => die.partition_of_sm[a] - die.partition_of_sm[b]);
  const lowest = Math.min(...cycles.map((row) => Math.min(...row)));
  const highest = Math.max(...cycles.map((row) => Math.max(...row)));
  canvas.width = cycles[0].length;
  canvas.height = rows.length;
  const context = canvas.getContext("2d");
  rows.forEach((sm, y) => cycles[sm].forEach((value, x) => {
    context.fillStyle = colour((value - lowest) / (highest - lowest || 1));
    context.fillRect(x, y, 1, 1);
  }));
  element("lowest").textContent = `${lowest.toFixed(0)} cycles`;
  element("highest").textContent = `${highest.toFixed(0)} cycles`;
  element("readout").textContent = "Point at a cell.";
  shown = { die, operation, cycles, rows };
}

function describe(event) {
  const box = canvas.getBoundingClientRect();
  const cell = (share, count) => Math.max(0, Math.min(count - 1, Math.floor(share * count)));
  const slice = cell((event.clientX - box.left) / box.width, canvas.width);
  const sm = shown.rows[cell((event.clientY - box.top) / box.height, canvas.height)];
  const { die, operation, cycles } = shown;
  element("readout").textContent =
    `SM ${die.sms[sm]} (partition ${die.partition_of_sm[sm]}) to slice ${slice} ` +
    `(partition ${die.partition_of_slice[slice]}): ${cycles[sm][slice].toFixed(1)} cycles per ${operation}`;
}

element("ramp").style.background = `linear-gradient(to right, ${STOPS.map((stop) => `rgb(${stop})`)})`;
element("die").addEventListener("change", draw);
element("operation").addEventListener("change", draw);
canvas.addEventListener("pointermove", describe);
canvas.addEventListener("pointerdown", describe);
draw();
