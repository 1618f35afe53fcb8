// What trace.html holds, and its wording. The page's four scripts are joined in the order of tsconfig.json,
// and TypeScript checks the names that they share.
// Times are in nanoseconds. Names reach the page only as text, never as markup.
"use strict";

/**
 * What page.cpp writes. A lane is a list of numbers, with the same count for each box: its start after that of the box
 * before, its length, and then its details.
 * @typedef {object} Data
 * @property {Summary} summary
 * @property {string[]} codelets
 * @property {string[]} phases
 * @property {number[][]} tasks For each worker: codelet, phase, whether it is critical, the tile's i and j, iteration.
 * @property {number[][]} submitters For each rank: activity, phase.
 * @property {number[][]} stretches For each rank: phase.
 * @property {number[][]} copies For each bus: bytes.
 * @property {[number[]]} messages Sender, receiver.
 */
/** @typedef {{gflops?: number, bytes_per_second?: number}} Rate */
/**
 * @typedef {{tasks: number, seconds: number, critical_path_seconds: number, implementations?: Record<string, Rate>}}
 *   Codelet
 */
/**
 * @typedef {object} Summary
 * @property {string} folder
 * @property {{command: ?string, scheduler: ?string, tile: ?number, grid: ?string}} run
 * @property {{title: string, seconds: number, evidence: string, advice: string}[]} findings
 * @property {number} ranks
 * @property {number} tasks
 * @property {number} bytes
 * @property {number} run_seconds
 * @property {number} elapsed_seconds
 * @property {number} task_seconds
 * @property {number} critical_path_seconds
 * @property {number} work_bound_seconds
 * @property {number} bound_seconds
 * @property {Record<string, Codelet>} codelets
 * @property {Record<string, {seconds: number, tasks: number, task_seconds: number}>} phases
 * @property {Record<string, number>[]} submitters
 * @property {{rank: number, name: string, busy_share: number, idle_seconds: Record<string, number>}[]} workers
 * @property {{from: number, to: number, messages: number, bytes: number}[]} transfers
 * @property {{rank: number, from: string, to: string, busy_share: number}[]} buses
 */

/** @param {string} id */
function element(id) {
  const found = document.getElementById(id);
  if (found === null) throw new Error(`the page has no ${id}`);
  return found;
}

/** @type {Data} */
const data = JSON.parse(element("data").textContent || "");
const summary = data.summary;
const activities = Object.keys(summary.submitters[0]);

/** The boxes of one lane, in the order of their starts. They stay in arrays of numbers, since there may be millions. */
class Boxes {
  /** @param {number[]} numbers @param {number} details How many each box has. */
  constructor(numbers, details) {
    const width = details + 2;
    this.numbers = numbers;
    this.count = numbers.length / width;
    const starts = new Float64Array(this.count);
    this.places = new Int32Array(this.count);
    let isSorted = true;
    for (let k = 0, start = 0; k < this.count; ++k) {
      isSorted = isSorted && (k === 0 || numbers[k * width] >= 0);
      starts[k] = start += numbers[k * width];
      this.places[k] = k * width;
    }
    if (!isSorted) this.places.sort((a, b) => starts[a / width] - starts[b / width]);
    this.starts = isSorted ? starts : starts.slice().sort();
    this.longest = this.places.reduce((longest, place) => Math.max(longest, numbers[place + 1]), 0);
  }

  /** @param {number} box */
  end(box) {
    return this.starts[box] + this.numbers[this.places[box] + 1];
  }

  /** @param {number} box @param {number} which */
  detail(box, which) {
    return this.numbers[this.places[box] + 2 + which];
  }

  /** @param {number} time */
  countBefore(time) {
    let [low, high] = [0, this.count];
    while (low < high) {
      const middle = (low + high) >> 1;
      if (this.starts[middle] < time) low = middle + 1;
      else high = middle;
    }
    return low;
  }

  /** @param {number} start @param {number} end @param {(box: number) => void} visit */
  forEachBetween(start, end, visit) {
    for (let box = this.countBefore(start - this.longest), last = this.countBefore(end); box < last; ++box) {
      if (this.end(box) >= start) visit(box);
    }
  }
}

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
