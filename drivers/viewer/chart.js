// The Gantt chart: its lanes, and how they are drawn.
"use strict";

/**
 * A style is a place in `colours`. Only a worker's lane has `isPicked`, and only its boxes count as tasks.
 * @typedef {object} Lane
 * @property {number} rank
 * @property {string} label
 * @property {string} busy
 * @property {number} top
 * @property {Boxes} boxes
 * @property {(box: number) => number} styleOf
 * @property {(box: number) => string[]} namesOf Ever shorter ones.
 * @property {(box: number) => string} [remarkOn]
 * @property {(box: number) => boolean} [isPicked]
 */

const canvas = /** @type {HTMLCanvasElement} */ (element("chart"));
const pen = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));
const criticalOnly = /** @type {HTMLInputElement} */ (element("critical"));
const withMessages = /** @type {HTMLInputElement} */ (element("messages"));
const byPhase = /** @type {HTMLInputElement} */ (element("by-phase"));

const LABELS_WIDTH = summary.buses.length > 0 ? 210 : 170;
const AXIS_HEIGHT = 22;
const MOST_MESSAGES = 1000; // more would hide the tasks
const SHORTEST_VIEW = 1000;
const PALETTE = ["#5b9bd5", "#f2a04b", "#6cbf6c", "#e87c7c", "#b392d6", "#5cc5bd", "#e3c74f", "#e79bc6", "#b8997a"];
const ACTIVITY_COLOURS = ["#8fbfe0", "#e8c07d", "#8fcf9a", "#c3aee0", "#e6a5a5", "#cfd4db", "#bfb8a8", "#e2e5ea"];
const FIRST_PHASE = data.codelets.length;
const FIRST_ACTIVITY = FIRST_PHASE + data.phases.length;
const COPY = FIRST_ACTIVITY + activities.length;

const colours = [
  ...data.codelets.map((_, k) => PALETTE[k] || `hsl(${(k * 137.5) % 360}, 35%, 68%)`),
  ...data.phases.map((_, k) => k === 0 ? "#cfd4db" : `hsl(${(k * 137.5 + 70) % 360}, 50%, 74%)`),
  ...ACTIVITY_COLOURS,
  "#a4acb6",
];
const elapsed = Math.max(summary.run_seconds * 1e9, SHORTEST_VIEW);
const view = {start: 0, length: elapsed, picked: -1, criticalOnly: false, byPhase: false, framePending: false};
const messages = new Boxes(data.messages[0], 2);

// Lanes

/** @param {number} phase */
const inPhase = phase => phase > 0 ? `, in ${data.phases[phase]}` : "";

/** @type {(worker: Summary["workers"][0], k: number) => Lane} */
function workerLane({rank, name, busy_share: busy}, k) {
  const boxes = new Boxes(data.tasks[k], 6);
  /** @param {number} box */
  const namesOf = box => {
    const [codelet, , , i, j, iteration] = [0, 1, 2, 3, 4, 5].map(which => boxes.detail(box, which));
    const tile = i >= 0 ? ` (${i}, ${j})` : "";
    return [data.codelets[codelet] + tile + (iteration >= 0 ? ` #${iteration}` : ""), data.codelets[codelet]];
  };
  return {
    rank, label: `rank ${rank} ${name}`, busy: formatShare(busy, 1), top: 0, boxes, namesOf,
    styleOf: box => view.byPhase ? FIRST_PHASE + boxes.detail(box, 1) : boxes.detail(box, 0),
    remarkOn: box => inPhase(boxes.detail(box, 1)) + (boxes.detail(box, 2) ? ", on the critical path" : ""),
    isPicked: box => (!view.criticalOnly || boxes.detail(box, 2) === 1) &&
      (view.picked < 0 || view.picked === boxes.detail(box, 0) || view.picked === FIRST_PHASE + boxes.detail(box, 1)),
  };
}

/** @type {(numbers: number[], rank: number) => Lane} */
function phaseLane(numbers, rank) {
  const boxes = new Boxes(numbers, 1);
  return {
    rank, label: `rank ${rank} phase`, busy: "", top: 0, boxes,
    styleOf: box => FIRST_PHASE + boxes.detail(box, 0),
    namesOf: box => {
      const path = data.phases[boxes.detail(box, 0)];
      const last = path.replace(/.* \/ /, "");
      return [path, last, last.replace("multigrid ", "")];
    },
  };
}

/** @type {(numbers: number[], rank: number) => Lane} */
function submitterLane(numbers, rank) {
  const boxes = new Boxes(numbers, 2);
  return {
    rank, label: `rank ${rank} submitter`, busy: "", top: 0, boxes,
    styleOf: box => FIRST_ACTIVITY + boxes.detail(box, 0),
    namesOf: box => [activities[boxes.detail(box, 0)]],
    remarkOn: box => inPhase(boxes.detail(box, 1)),
  };
}

/** @type {(bus: Summary["buses"][0], k: number) => Lane} */
function busLane({rank, from, to, busy_share: busy}, k) {
  const boxes = new Boxes(data.copies[k], 1);
  return {
    rank, label: `rank ${rank} ${from} to ${to}`, busy: formatShare(busy, 1), top: 0, boxes,
    styleOf: () => COPY,
    namesOf: box => [`copy of ${formatBytes(boxes.detail(box, 0))}`, "copy"],
  };
}

const lanes = [
  ...(data.phases.length > 1 ? data.stretches.map(phaseLane) : []),
  ...data.submitters.map(submitterLane),
  ...summary.workers.map(workerLane),
  ...summary.buses.map(busLane),
].sort((a, b) => a.rank - b.rank);
const laneHeight = Math.min(36, Math.max(3, Math.floor(640 / lanes.length)));
lanes.forEach((lane, k) => { lane.top = AXIS_HEIGHT + k * laneHeight + lane.rank * Math.min(12, laneHeight); });
const chartHeight = lanes[lanes.length - 1].top + laneHeight;

/**
 * For each rank, the top of its first worker's lane and the bottom of its last.
 * @type {{top: number, bottom: number}[]}
 */
const bands = [];
for (const lane of lanes.filter(({isPicked}) => isPicked)) {
  bands[lane.rank] = {top: (bands[lane.rank] || lane).top, bottom: lane.top + laneHeight};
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
  for (const lane of lanes) pen.fillText(lane.busy, LABELS_WIDTH - 8, lane.top + laneHeight / 2);
  pen.textAlign = "left";
}

/** @param {Lane} lane @param {number} box @param {number} left @param {number} right */
function drawBox(lane, box, left, right) {
  pen.fillStyle = colours[lane.styleOf(box)];
  pen.fillRect(left, lane.top + 1, right - left - (right - left > 4 ? 1 : 0), laneHeight - 2);
  if (right - left < 30 || laneHeight < 12) return;
  const fits = (/** @type {string} */ text) => pen.measureText(text).width < right - left - 8;
  pen.fillStyle = "#14171a";
  pen.fillText(lane.namesOf(box).find(fits) || "", left + 4, lane.top + laneHeight / 2);
}

/**
 * Draws the boxes in view that are wanted, and returns their number. Narrow ones are pooled by column of pixels, so the
 * cost of painting is bounded by the width. A column is as high as it is busy, in the colour of its longest piece.
 * @param {Lane} lane @param {(box: number) => boolean} isWanted
 */
function drawBoxes(lane, isWanted) {
  const cover = new Float64Array(plotWidth + 1);
  const longest = new Float64Array(plotWidth + 1);
  const longestBox = new Int32Array(plotWidth + 1);
  const {boxes} = lane;
  const [first, width, scale] = [view.start, plotWidth, plotWidth / view.length];
  let count = 0;
  boxes.forEachBetween(first, first + view.length, box => {
    if (!isWanted(box)) return;
    ++count;
    const left = Math.max((boxes.starts[box] - first) * scale, 0);
    const right = Math.min((boxes.end(box) - first) * scale, width);
    if (right - left >= 2) return drawBox(lane, box, LABELS_WIDTH + left, LABELS_WIDTH + right);
    for (let x = Math.floor(left); x < right; ++x) {
      const piece = Math.min(right, x + 1) - Math.max(left, x);
      cover[x] += piece;
      if (piece <= longest[x]) continue;
      longest[x] = piece;
      longestBox[x] = box;
    }
  });
  cover.forEach((busy, x) => {
    if (busy === 0) return;
    const height = lane.busy === "" ? laneHeight - 2 : Math.max(1, Math.min(busy, 1) * (laneHeight - 2));
    pen.fillStyle = colours[lane.styleOf(longestBox[x])];
    pen.fillRect(LABELS_WIDTH + x, lane.top + laneHeight - 1 - height, 1, height);
  });
  return count;
}

/**
 * Returns how many tasks it picked out.
 * @param {Lane} lane
 */
function drawLane(lane) {
  const {isPicked} = lane;
  if (isPicked === undefined || (view.picked < 0 && !view.criticalOnly)) {
    const count = drawBoxes(lane, () => true);
    return isPicked === undefined ? 0 : count;
  }
  pen.globalAlpha = 0.15;
  drawBoxes(lane, box => !isPicked(box));
  pen.globalAlpha = 1;
  return drawBoxes(lane, isPicked);
}

/** Lines from sender to receiver, with a dot at the arrival. Returns what to say of them. */
function drawMessages() {
  if (!withMessages.checked || messages.count === 0) return "";
  /** @type {number[]} */
  const inView = [];
  messages.forEachBetween(view.start, view.start + view.length, box => { inView.push(box); });
  if (inView.length > MOST_MESSAGES) return `; zoom in to see the ${counted(inView.length, "message")}`;
  pen.save();
  pen.beginPath();
  pen.rect(LABELS_WIDTH, 0, plotWidth, chartHeight);
  pen.clip();
  pen.strokeStyle = pen.fillStyle = themeColour("ink");
  pen.globalAlpha = 0.5;
  pen.beginPath();
  for (const box of inView) {
    const [from, to] = [messages.detail(box, 0), messages.detail(box, 1)];
    const [start, end] = [messages.starts[box], messages.end(box)];
    const arrival = from < to ? bands[to].top : bands[to].bottom;
    pen.moveTo(xOf(start), from < to ? bands[from].bottom : bands[from].top);
    pen.lineTo(xOf(end), arrival);
    pen.fillRect(xOf(end) - 2, arrival - 2, 4, 4);
  }
  pen.stroke();
  pen.restore();
  return ` and ${counted(inView.length, "message")}`;
}

function draw() {
  view.framePending = false;
  view.criticalOnly = criticalOnly.checked;
  view.byPhase = byPhase.checked;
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
