"use strict";
const element = (id) => document.getElementById(id);
const maps = JSON.parse(element("maps").textContent);
const heatMap = element("heat-map");
// Viridis, as in the figures.
const STOPS = [
  [68, 1, 84], [71, 45, 123], [59, 82, 139], [44, 114, 142], [33, 145, 140],
  [40, 174, 128], [94, 201, 98], [173, 220, 48], [253, 231, 37],
];
const CELL_PIXELS = 8; // A PDF viewer would blur cells of one pixel.
const MOVES = {
  ArrowUp: [-1, 0], ArrowDown: [1, 0], ArrowLeft: [0, -1], ArrowRight: [0, 1],
  PageUp: [-10, 0], PageDown: [10, 0], Home: [0, -1e6], End: [0, 1e6],
};
let shown; // What is drawn. The readout goes by this, never by the menus.
let marked = { row: 0, column: 0 };
const pinned = () => heatMap.classList.contains("pinned");
const pin = (on = true) => heatMap.classList.toggle("pinned", on);

function colour(share) {
  const position = share * (STOPS.length - 1);
  const below = Math.min(Math.floor(position), STOPS.length - 2);
  const mixed = STOPS[below].map((c, i) => c + (STOPS[below + 1][i] - c) * (position - below));
  return `rgb(${mixed.map(Math.round)})`;
}

function draw() {
  const map = maps[element("die").value];
  const operation = element("operation").value;
  shown = { map, operation, cycles: map.cycles[operation] };
  drawCells(shown.cycles);
  drawAxes(map);
  offerCsv();
  // The dies order their SMs and slices differently, and a pin keeps to the numbers.
  if (pinned()) ask();
  else moveTo(marked.row, marked.column);
}

function drawCells(cycles) {
  const known = cycles.flat().filter((value) => value !== null).sort((a, b) => a - b);
  const [lowest, highest] = [known[0], known.at(-1)];
  const canvas = heatMap.querySelector("canvas");
  canvas.width = CELL_PIXELS * cycles[0].length;
  canvas.height = CELL_PIXELS * cycles.length;
  const context = canvas.getContext("2d");
  context.scale(CELL_PIXELS, CELL_PIXELS);
  cycles.forEach((row, y) => row.forEach((value, x) => {
    context.fillStyle = value === null ? "#ccc" : colour((value - lowest) / (highest - lowest || 1));
    context.fillRect(x, y, 1, 1);
  }));
  element("lowest").textContent = `${Math.round(lowest)} cycles`;
  element("highest").textContent = `${Math.round(highest)} cycles`;
}

function drawAxes(map) {
  const [rows, columns] = [map.sms.length, map.slices.length];
  const across = (bands) => bands.slice(1).map(([, start]) => `M0 ${start}H${columns}`).join("");
  const down = (bands) => bands.slice(1).map(([, start]) => `M${start} 0V${rows}`).join("");
  heatMap.querySelector("svg").setAttribute("viewBox", `0 0 ${columns} ${rows}`);
  element("gpc-lines").setAttribute("d", across(map.gpcs));
  element("partition-lines").setAttribute("d", across(map.sm_partitions) + down(map.slice_partitions));
  element("sm-title").textContent = `${rows} SMs`;
  element("slice-title").textContent = `${columns} slices`;
  label("sm-partitions", map.sm_partitions);
  label("gpcs", map.gpcs);
  label("slice-partitions", map.slice_partitions);
}

function label(id, bands) {
  element(id).replaceChildren(...bands.map(([name, start, stop]) => {
    const span = document.createElement("span");
    span.textContent = name;
    span.style.flexGrow = stop - start;
    return span;
  }));
}

function mark(wantedRow, wantedColumn) {
  const { map, operation, cycles } = shown;
  const within = (index, count) => Math.max(0, Math.min(count - 1, Math.floor(index)));
  const [row, column] = [within(wantedRow, map.sms.length), within(wantedColumn, map.slices.length)];
  marked = { row, column };
  element("mark").setAttribute("x", column);
  element("mark").setAttribute("y", row);
  element("cross").setAttribute("d",
    `M0 ${row + 0.5}H${column}m1 0H${map.slices.length}M${column + 0.5} 0V${row}m0 1V${map.sms.length}`);

  const bandOf = (bands, index) => bands.find(([, , stop]) => index < stop)?.[0].replace(/^P/, "p");
  const place = [bandOf(map.sm_partitions, row), bandOf(map.gpcs, row)].filter(Boolean).join(", ");
  const value = cycles[row][column];
  element("readout").textContent =
    `${map.die}: ${operation} from SM ${map.sms[row]} (${place}) to slice ${map.slices[column]} ` +
    `(${bandOf(map.slice_partitions, column)}): ${value === null ? "not measured" : `${value.toFixed(1)} cycles`}`;
}

function moveTo(row, column) {
  mark(row, column);
  element("sm").value = shown.map.sms[marked.row];
  element("slice").value = shown.map.slices[marked.column];
}

// Marks the SM and the slice whose numbers are in the fields.
function ask() {
  const [sm, slice] = [element("sm").valueAsNumber, element("slice").valueAsNumber];
  const [row, column] = [shown.map.sms.indexOf(sm), shown.map.slices.indexOf(slice)];
  pin();
  if (row >= 0 && column >= 0) return mark(row, column);
  element("cross").removeAttribute("d");
  element("readout").textContent = `${shown.map.die} has no such ${row < 0 ? "SM" : "slice"}.`;
}

function point(event) {
  const box = heatMap.getBoundingClientRect();
  moveTo((event.clientY - box.top) / box.height * shown.map.sms.length,
    (event.clientX - box.left) / box.width * shown.map.slices.length);
}

function click(event) {
  const before = marked;
  point(event);
  pin(!pinned() || before.row !== marked.row || before.column !== marked.column);
}

function press(event) {
  if (!(event.key in MOVES) || event.altKey || event.ctrlKey || event.metaKey) return;
  event.preventDefault();
  const [down, right] = MOVES[event.key].map((step) => step * (event.shiftKey ? 10 : 1));
  pin();
  moveTo(marked.row + down, marked.column + right);
}

// The file is made from the page's own data, so the link also works in a mailed report.
function offerCsv() {
  const { map, operation, cycles } = shown;
  const cells = map.sms.flatMap((sm, row) =>
    map.slices.map((slice, column) => [sm, slice, cycles[row][column]]));
  cells.sort((a, b) => a[0] - b[0] || a[1] - b[1]);
  const text = ["sm,slice,cycles", ...cells, ""].join("\n");
  element("csv").href = URL.createObjectURL(new Blob([text], { type: "text/csv" }));
  element("csv").download = `${map.die.split(" ")[0].replace("/", "-")}-${operation}.csv`;
}

element("ramp").style.background = `linear-gradient(to right, ${STOPS.map((stop) => `rgb(${stop})`)})`;
for (const menu of ["die", "operation"]) element(menu).addEventListener("change", draw);
for (const field of ["sm", "slice"]) element(field).addEventListener("input", ask);
heatMap.addEventListener("pointermove", (event) => pinned() || point(event));
heatMap.addEventListener("click", click);
heatMap.addEventListener("keydown", press);
// After Back, the browser restores the menus later than this script runs, and fires no change.
addEventListener("pageshow", draw);
draw();
moveTo(shown.map.sms.length / 3, shown.map.slices.length / 3);
