// The Gantt chart of trace.html. Times are in nanoseconds. Names reach the page only as text, never as markup.
"use strict";

/**
 * What trace_exports.cpp writes.
 * @typedef {object} Data
 * @property {string} title
 * @property {Summary} summary
 * @property {[name: string, tasks: number, seconds: number, criticalSeconds: number][]} codelets
 * @property {[worker: number, codelet: number, start: number, length: number, i: number, j: number,
 *   iteration: number][]} tasks
 * @property {[from: number, to: number, start: number, end: number][]} messages
 * @property {[bus: number, bytes: number, start: number, length: number][]} copies
 * @property {number[]} path
 */
/**
 * @typedef {object} Summary
 * @property {number} ranks
 * @property {number} bytes
 * @property {number} elapsed_seconds
 * @property {number} task_seconds
 * @property {number} critical_path_seconds
 * @property {{rank: number, name: string, busy_share: number}[]} workers
 * @property {{from: number, to: number, messages: number, bytes: number}[]} transfers
 * @property {{rank: number, from: string, to: string, busy_share: number}[]} buses
 */
/**
 * A copy between memories is drawn as a task of the codelet COPY, and only it has bytes.
 * @typedef {{codelet: number, start: number, end: number, i: number, j: number, iteration: number, bytes: number,
 *   critical: boolean}} Task
 */
/** @typedef {{rank: number, label: string, busy: number, top: number, tasks: Task[], longest: number}} Lane */

/** @param {string} id */
function element(id) {
  const found = document.getElementById(id);
  if (found === null) throw new Error(`the page has no ${id}`);
  return found;
}

/** @type {Data} */
const data = JSON.parse(element("data").textContent || "");
const summary = data.summary;
const canvas = /** @type {HTMLCanvasElement} */ (element("chart"));
const pen = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));
const criticalOnly = /** @type {HTMLInputElement} */ (element("critical"));
const withMessages = /** @type {HTMLInputElement} */ (element("messages"));

const COPY = data.codelets.length;
const LABELS_WIDTH = summary.buses.length > 0 ? 210 : 170;
const AXIS_HEIGHT = 22;
const MOST_MESSAGES = 1000; // more would hide the tasks
const SHORTEST_VIEW = 1000;
const PALETTE = ["#5b9bd5", "#f2a04b", "#6cbf6c", "#e87c7c", "#b392d6", "#5cc5bd", "#e3c74f", "#e79bc6", "#b8997a"];

const elapsed = Math.max(summary.elapsed_seconds * 1e9, SHORTEST_VIEW);
const laneHeight = Math.min(44, Math.max(3, Math.floor(640 / (summary.workers.length + summary.buses.length))));
const rankGap = Math.min(12, laneHeight);
const colours = [...data.codelets.map((_, k) => PALETTE[k] || `hsl(${(k * 137.5) % 360}, 35%, 68%)`), "#a4acb6"];
const names = [...data.codelets.map(([name]) => name), "copy"];
const view = {start: 0, length: elapsed, codelet: -1, framePending: false};

// Text

/** @param {number} time @param {number} [step] The least difference that must show. */
function formatTime(time, step = 0) {
  const size = Math.max(time, step);
  const [unit, name] = size >= 1e9 ? [1e9, "s"] : size >= 1e6 ? [1e6, "ms"] : [1e3, "µs"];
  const digits = step > 0 ? Math.max(0, Math.ceil(Math.log10(unit / step) - 1e-9)) : 2;
  return `${(time / unit).toFixed(digits)} ${name}`;
}

/** @param {number} bytes */
function formatBytes(bytes) {
  const power = Math.min(4, Math.floor(Math.log2(Math.max(bytes, 1)) / 10));
  return `${(bytes / 1024 ** power).toFixed(power > 0 ? 1 : 0)} ${["bytes", "KiB", "MiB", "GiB", "TiB"][power]}`;
}

/** @param {number} part @param {number} whole */
const formatShare = (part, whole) => `${(whole > 0 ? 100 * part / whole : 0).toFixed(1)}%`;

/** @param {number} count @param {string} noun */
const counted = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;

/** @param {Task} task */
function nameOf(task) {
  if (task.codelet === COPY) return `copy of ${formatBytes(task.bytes)}`;
  const tile = task.i >= 0 ? ` (${task.i}, ${task.j})` : "";
  return names[task.codelet] + tile + (task.iteration >= 0 ? ` #${task.iteration}` : "");
}

// Lanes

/** Each rank's workers, and then its buses. */
function makeLanes() {
  /** @type {(rank: number, name: string, busy: number) => Lane} */
  const makeLane = (rank, name, busy) => ({rank, label: `rank ${rank} ${name}`, busy, top: 0, tasks: [], longest: 0});
  const workers = summary.workers.map(worker => makeLane(worker.rank, worker.name, worker.busy_share));
  const buses = summary.buses.map(bus => makeLane(bus.rank, `${bus.from} to ${bus.to}`, bus.busy_share));
  const path = new Set(data.path);
  data.tasks.forEach(([worker, codelet, start, length, i, j, iteration], k) => {
    workers[worker].tasks.push({codelet, start, end: start + length, i, j, iteration, bytes: 0, critical: path.has(k)});
  });
  for (const [bus, bytes, start, length] of data.copies) {
    const end = start + length;
    buses[bus].tasks.push({codelet: COPY, start, end, i: -1, j: -1, iteration: -1, bytes, critical: false});
  }
  const made = [...workers, ...buses].sort((a, b) => a.rank - b.rank);
  made.forEach((lane, k) => {
    lane.top = AXIS_HEIGHT + k * laneHeight + lane.rank * rankGap;
    lane.longest = lane.tasks.reduce((longest, task) => Math.max(longest, task.end - task.start), 0);
    lane.tasks.sort((a, b) => a.start - b.start);
  });
  return made;
}

const lanes = makeLanes();
const chartHeight = lanes[lanes.length - 1].top + laneHeight;

/**
 * For each rank, the top of its first lane and the bottom of its last.
 * @type {{top: number, bottom: number}[]}
 */
const bands = [];
for (const lane of lanes) bands[lane.rank] = {top: (bands[lane.rank] || lane).top, bottom: lane.top + laneHeight};

/**
 * How many of the lane's tasks start before `time`.
 * @param {Lane} lane
 * @param {number} time
 */
function countBefore(lane, time) {
  let [low, high] = [0, lane.tasks.length];
  while (low < high) {
    const middle = (low + high) >> 1;
    if (lane.tasks[middle].start < time) low = middle + 1;
    else high = middle;
  }
  return low;
}

/** @param {Lane} lane @param {number} start @param {number} end */
function tasksBetween(lane, start, end) {
  return lane.tasks.slice(countBefore(lane, start - lane.longest), countBefore(lane, end)).filter(t => t.end >= start);
}

/** @param {Task} task */
function isPicked(task) {
  return (task.critical || !criticalOnly.checked) && (view.codelet < 0 || task.codelet === view.codelet);
}

// Drawing

let plotWidth = 1;
/** @param {number} time */
const xOf = time => LABELS_WIDTH + (time - view.start) / view.length * plotWidth;
/** @param {number} x */
const timeAt = x => view.start + (x - LABELS_WIDTH) / plotWidth * view.length;
/** @param {string} name */
const themeColour = name => getComputedStyle(document.body).getPropertyValue(`--${name}`);

function drawAxis() {
  const least = view.length * 110 / plotWidth;
  const decade = 10 ** Math.floor(Math.log10(least));
  const step = decade * ([1, 2, 5].find(factor => factor * decade >= least) || 10);
  for (let k = Math.ceil(view.start / step); k * step <= view.start + view.length; ++k) {
    const x = Math.round(xOf(k * step));
    pen.fillStyle = themeColour("rule");
    pen.fillRect(x, 4, 1, chartHeight);
    pen.fillStyle = themeColour("faint");
    const label = k === 0 ? "0" : formatTime(k * step, step);
    if (x + 4 + pen.measureText(label).width <= LABELS_WIDTH + plotWidth) pen.fillText(label, x + 4, AXIS_HEIGHT / 2);
  }
}

function drawLabels() {
  pen.fillStyle = themeColour("ink");
  if (laneHeight < 12) return bands.forEach((band, rank) => pen.fillText(`rank ${rank}`, 0, band.top + 6));
  for (const lane of lanes) pen.fillText(lane.label, 0, lane.top + laneHeight / 2);
  pen.fillStyle = themeColour("faint");
  pen.textAlign = "right";
  pen.fillText("busy", LABELS_WIDTH - 8, AXIS_HEIGHT / 2);
  for (const lane of lanes) pen.fillText(formatShare(lane.busy, 1), LABELS_WIDTH - 8, lane.top + laneHeight / 2);
  pen.textAlign = "left";
}

/** @param {Lane} lane @param {Task} task @param {number} left @param {number} right */
function drawBox(lane, task, left, right) {
  pen.fillStyle = colours[task.codelet];
  pen.fillRect(left, lane.top + 1, right - left - (right - left > 4 ? 1 : 0), laneHeight - 2);
  if (right - left < 30 || laneHeight < 12) return;
  const fits = (/** @type {string} */ text) => pen.measureText(text).width < right - left - 8;
  pen.fillStyle = "#14171a";
  pen.fillText([nameOf(task), names[task.codelet]].find(fits) || "", left + 4, lane.top + laneHeight / 2);
}

/**
 * Narrow tasks are pooled by column of pixels, so the cost of painting is bounded by the width, whatever their number.
 * A column is as high as it is busy, in the colour of its longest piece.
 * @param {Lane} lane @param {Task[]} tasks
 */
function drawTasks(lane, tasks) {
  const cover = new Float64Array(plotWidth + 1);
  const longest = new Float64Array(plotWidth + 1);
  const codelet = new Int32Array(plotWidth + 1);
  for (const task of tasks) {
    const left = Math.max(xOf(task.start) - LABELS_WIDTH, 0);
    const right = Math.min(xOf(task.end) - LABELS_WIDTH, plotWidth);
    if (right - left >= 2) {
      drawBox(lane, task, LABELS_WIDTH + left, LABELS_WIDTH + right);
      continue;
    }
    for (let x = Math.floor(left); x < right; ++x) {
      const piece = Math.min(right, x + 1) - Math.max(left, x);
      cover[x] += piece;
      if (piece > longest[x]) [longest[x], codelet[x]] = [piece, task.codelet];
    }
  }
  cover.forEach((busy, x) => {
    if (busy === 0) return;
    const height = Math.max(1, Math.min(busy, 1) * (laneHeight - 2));
    pen.fillStyle = colours[codelet[x]];
    pen.fillRect(LABELS_WIDTH + x, lane.top + laneHeight - 1 - height, 1, height);
  });
}

/**
 * Returns how many tasks it picked out.
 * @param {Lane} lane
 */
function drawLane(lane) {
  const tasks = tasksBetween(lane, view.start, view.start + view.length);
  const picked = tasks.filter(isPicked);
  if (picked.length < tasks.length) {
    pen.globalAlpha = 0.15;
    drawTasks(lane, tasks.filter(task => !isPicked(task)));
    pen.globalAlpha = 1;
  }
  drawTasks(lane, picked);
  return picked.length > 0 && picked[0].codelet === COPY ? 0 : picked.length;
}

/** Lines from sender to receiver, with a dot at the arrival. Returns what to say of them. */
function drawMessages() {
  if (!withMessages.checked || data.messages.length === 0) return "";
  const messages = data.messages.filter(([, , start, end]) => end >= view.start && start <= view.start + view.length);
  if (messages.length > MOST_MESSAGES) return `; zoom in to see the ${counted(messages.length, "message")}`;
  pen.save();
  pen.beginPath();
  pen.rect(LABELS_WIDTH, 0, plotWidth, chartHeight);
  pen.clip();
  pen.strokeStyle = pen.fillStyle = themeColour("ink");
  pen.globalAlpha = 0.5;
  pen.beginPath();
  for (const [from, to, start, end] of messages) {
    const arrival = from < to ? bands[to].top : bands[to].bottom;
    pen.moveTo(xOf(start), from < to ? bands[from].bottom : bands[from].top);
    pen.lineTo(xOf(end), arrival);
    pen.fillRect(xOf(end) - 2, arrival - 2, 4, 4);
  }
  pen.stroke();
  pen.restore();
  return ` and ${counted(messages.length, "message")}`;
}

function draw() {
  view.framePending = false;
  const scale = Math.min(devicePixelRatio, 16000 / chartHeight); // browsers refuse a higher canvas
  canvas.style.height = `${chartHeight}px`;
  plotWidth = Math.max(canvas.clientWidth - LABELS_WIDTH, 1);
  canvas.width = canvas.clientWidth * scale;
  canvas.height = chartHeight * scale;
  pen.scale(scale, scale);
  pen.font = "12px system-ui, sans-serif";
  pen.textBaseline = "middle";
  pen.fillStyle = themeColour("lane");
  for (const lane of lanes) pen.fillRect(LABELS_WIDTH, lane.top + 1, plotWidth, laneHeight - 2);
  drawAxis();
  drawLabels();
  const tasks = lanes.reduce((count, lane) => count + drawLane(lane), 0);
  element("shown").textContent = `${formatTime(view.length)} in view, with ${counted(tasks, "task")}${drawMessages()}`;
}

function redraw() {
  if (!view.framePending) requestAnimationFrame(draw);
  view.framePending = true;
}

// Moving about

/** @param {number} start @param {number} length */
function show(start, length) {
  view.length = Math.min(Math.max(length, SHORTEST_VIEW), elapsed);
  view.start = Math.min(Math.max(start, 0), elapsed - view.length);
  element("tip").hidden = true;
  redraw();
}

/** @param {number} factor @param {number} [fixed] The time that stays in place. */
function zoom(factor, fixed = view.start + view.length / 2) {
  const length = Math.min(Math.max(view.length / factor, SHORTEST_VIEW), elapsed);
  show(fixed - (fixed - view.start) * length / view.length, length);
}

/** @param {number} pixels */
const pan = pixels => show(view.start + pixels / plotWidth * view.length, view.length);

/**
 * The task under the pointer, or the nearest within two pixels.
 * @param {MouseEvent} event
 */
function taskAt(event) {
  const lane = lanes.find(({top}) => event.offsetY >= top && event.offsetY < top + laneHeight);
  if (lane === undefined || event.offsetX < LABELS_WIDTH) return undefined;
  const time = timeAt(event.offsetX);
  const distance = (/** @type {Task} */ task) => Math.max(task.start - time, time - task.end);
  const near = tasksBetween(lane, timeAt(event.offsetX - 2), timeAt(event.offsetX + 2));
  return near.length > 0 ? {lane, task: near.reduce((a, b) => distance(b) < distance(a) ? b : a)} : undefined;
}

/** @param {MouseEvent} event */
function showTip(event) {
  const tip = element("tip");
  const found = taskAt(event);
  tip.hidden = found === undefined;
  if (found === undefined) return;
  const {lane, task} = found;
  tip.textContent = `${nameOf(task)}\n${formatTime(task.end - task.start)} on ${lane.label}\n` +
      `from ${formatTime(task.start, 1000)}${task.critical ? ", on the critical path" : ""}`;
  tip.style.left = "0"; // at the right edge it would wrap, and measure too narrow
  tip.style.left = `${Math.max(0, Math.min(event.clientX + 12, innerWidth - tip.offsetWidth - 24))}px`;
  tip.style.top = `${Math.min(event.clientY + 16, innerHeight - tip.offsetHeight)}px`;
}

function listenToPointer() {
  let lastX = 0;
  canvas.addEventListener("pointerdown", event => {
    canvas.setPointerCapture(event.pointerId);
    lastX = event.clientX;
  });
  canvas.addEventListener("pointermove", event => {
    if (canvas.hasPointerCapture(event.pointerId)) pan(lastX - event.clientX);
    else showTip(event);
    lastX = event.clientX;
  });
  canvas.addEventListener("pointerleave", () => { element("tip").hidden = true; });
  canvas.addEventListener("dblclick", event => {
    const found = taskAt(event);
    if (found === undefined) return;
    const {start, end} = found.task;
    show(start - 2 * (end - start), 5 * (end - start));
  });
  canvas.addEventListener("wheel", event => {
    if (event.offsetX < LABELS_WIDTH) return; // there the wheel still scrolls the page
    event.preventDefault();
    const unit = event.deltaMode === WheelEvent.DOM_DELTA_PIXEL ? 1 : 30;
    if (Math.abs(event.deltaX) > Math.abs(event.deltaY)) pan(event.deltaX * unit);
    else zoom(2 ** (-event.deltaY * unit / 200), timeAt(event.offsetX));
  }, {passive: false});
}

function listenToControls() {
  const whole = () => show(0, elapsed);
  /** @type {Record<string, () => void>} */
  const keys = {
    "+": () => zoom(2),
    "=": () => zoom(2),
    "-": () => zoom(0.5),
    "0": whole,
    "ArrowLeft": () => pan(-plotWidth / 5),
    "ArrowRight": () => pan(plotWidth / 5),
  };
  addEventListener("keydown", event => {
    if (event.key in keys && !event.ctrlKey && !event.metaKey && !event.altKey) keys[event.key]();
  });
  element("zoom-in").addEventListener("click", keys["+"]);
  element("zoom-out").addEventListener("click", keys["-"]);
  element("whole").addEventListener("click", whole);
  for (const box of [criticalOnly, withMessages]) box.addEventListener("change", redraw);
  addEventListener("resize", redraw);
  matchMedia("(prefers-color-scheme: dark)").addEventListener("change", redraw);
}

// The text around the chart

/** @param {string} table @param {(string | Node)[]} cells */
function addRow(table, cells) {
  const row = /** @type {HTMLTableSectionElement} */ (element(table)).insertRow();
  for (const cell of cells) row.insertCell().append(cell);
}

function listCodelets() {
  const buttons = data.codelets.map(([name, tasks, seconds, criticalSeconds], k) => {
    const button = document.createElement("button");
    button.textContent = name;
    button.style.borderLeftColor = colours[k];
    button.addEventListener("click", () => {
      view.codelet = view.codelet === k ? -1 : k;
      buttons.forEach((other, place) => other.setAttribute("aria-pressed", String(place === view.codelet)));
      redraw();
    });
    addRow("codelets", [button, tasks.toLocaleString("en"), formatTime(seconds * 1e9),
      formatShare(seconds, summary.task_seconds), criticalSeconds > 0 ? formatTime(criticalSeconds * 1e9) : "–"]);
    return button;
  });
}

function describeRun() {
  document.title = element("title").textContent = `Startile trace: ${data.title}`;
  element("facts").textContent = `${counted(data.tasks.length, "task")} on ${counted(summary.ranks, "rank")} · ` +
      `elapsed ${formatTime(summary.elapsed_seconds * 1e9)} · ` +
      `critical path ${formatTime(summary.critical_path_seconds * 1e9)} · ${formatBytes(summary.bytes)} between ranks`;
  element("traffic").hidden = summary.transfers.length === 0;
  for (const {from, to, messages, bytes} of summary.transfers) {
    addRow("transfers", [`${from} to ${to}`, messages.toLocaleString("en"), formatBytes(bytes)]);
  }
}

describeRun();
listCodelets();
listenToPointer();
listenToControls();
draw();
