// The text and the tables around the chart.
"use strict";

/** @param {number} seconds */
const formatSeconds = seconds => formatTime(seconds * 1e9);

/** @param {Rate} rate */
function formatRate({gflops, bytes_per_second: bytes}) {
  return gflops ? `${gflops.toFixed(1)} GFLOP/s` : bytes ? `${(bytes / 1e9).toFixed(1)} GB/s` : "–";
}

/** @param {string} table @param {(string | Node)[]} cells */
function addRow(table, cells) {
  const row = /** @type {HTMLTableSectionElement} */ (element(table)).insertRow();
  for (const cell of cells) row.insertCell().append(cell);
}

/** @param {string} tag @param {string} text */
function withText(tag, text) {
  const made = document.createElement(tag);
  made.textContent = text;
  return made;
}

/** @type {HTMLElement[]} By style. */
const pickers = [];

/**
 * A button that picks out the tasks of a codelet or a phase.
 * @param {string} name @param {number} style
 */
function picker(name, style) {
  const button = pickers[style] = withText("button", name);
  button.style.borderLeftColor = colours[style];
  button.addEventListener("click", () => {
    view.picked = view.picked === style ? -1 : style;
    pickers.forEach((other, place) => other.setAttribute("aria-pressed", String(place === view.picked)));
    redraw();
  });
  return button;
}

function describeRun() {
  const {command, scheduler, tile, grid} = summary.run;
  document.title = element("title").textContent = `Startile trace: ${summary.folder}`;
  element("command").textContent = command;
  element("facts").textContent = [
    `${counted(summary.tasks, "task")} on ${counted(summary.ranks, "rank")}`,
    scheduler && `scheduler ${scheduler}`,
    tile && `tile ${tile}`,
    grid && `grid ${grid}`,
    `${formatBytes(summary.bytes)} between ranks`,
  ].filter(Boolean).join(" · ");
  element("bounds").textContent = `The tasks took ${formatSeconds(summary.elapsed_seconds)} from first to last. ` +
      `No schedule could take less than ${formatSeconds(summary.bound_seconds)}: the critical path is ` +
      `${formatSeconds(summary.critical_path_seconds)}, and the work is ` +
      `${formatSeconds(summary.work_bound_seconds)} for each worker.`;
}

function listFindings() {
  element("healthy").hidden = summary.findings.length > 0;
  for (const {title, seconds, evidence, advice} of summary.findings) {
    const item = element("findings").appendChild(document.createElement("li"));
    item.append(withText("strong", title), ` (about ${formatSeconds(seconds)})`, withText("div", `Seen: ${evidence}.`),
      withText("div", `Try: ${advice}`));
  }
}

function listCodelets() {
  data.codelets.forEach((name, k) => {
    const {tasks, seconds, critical_path_seconds: critical, implementations = {}} = summary.codelets[name];
    const kernels = Object.entries(implementations);
    addRow("codelets", [picker(name, k), tasks.toLocaleString("en"), formatSeconds(seconds),
      formatShare(seconds, summary.task_seconds), critical > 0 ? formatSeconds(critical) : "–",
      kernels.map(([own]) => own).join("\n") || "–", kernels.map(([, rate]) => formatRate(rate)).join("\n") || "–"]);
  });
}

function listPhases() {
  element("phase-table").hidden = element("by-phase-label").hidden = data.phases.length === 1;
  for (const k of [...data.phases.keys(), 0].slice(1)) {
    const {seconds, tasks, task_seconds: taskSeconds} = summary.phases[data.phases[k]];
    addRow("phases", [picker(data.phases[k], FIRST_PHASE + k), formatSeconds(seconds),
      formatShare(seconds, summary.run_seconds), tasks.toLocaleString("en"),
      tasks > 0 ? formatSeconds(taskSeconds) : "–"]);
  }
}

function listThreads() {
  for (const {rank, name, busy_share: busy, idle_seconds: idle} of summary.workers) {
    addRow("idle", [`rank ${rank} ${name}`, formatShare(busy, 1),
      ...Object.values(idle).map(seconds => formatShare(seconds, summary.elapsed_seconds))]);
  }
  const shown = activities.filter(activity => summary.submitters.some(times => times[activity] > 0));
  for (const activity of shown) {
    const heading = element("activities").appendChild(withText("th", activity));
    heading.style.borderBottom = `4px solid ${colours[FIRST_ACTIVITY + activities.indexOf(activity)]}`;
  }
  summary.submitters.forEach((times, rank) => {
    addRow("submitters", [`rank ${rank}`, ...shown.map(activity => formatShare(times[activity], summary.run_seconds))]);
  });
}

function listTraffic() {
  element("traffic").hidden = summary.transfers.length === 0;
  for (const {from, to, messages: count, bytes} of summary.transfers) {
    addRow("transfers", [`${from} to ${to}`, count.toLocaleString("en"), formatBytes(bytes)]);
  }
}

describeRun();
listFindings();
listCodelets();
listPhases();
listThreads();
listTraffic();
draw();
