// Moving about in the chart, with the pointer and the keys.
"use strict";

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
 * The box under the pointer, or the nearest within two pixels.
 * @param {MouseEvent} event
 */
function boxAt(event) {
  const lane = lanes.find(({top}) => event.offsetY >= top && event.offsetY < top + laneHeight);
  if (lane === undefined || event.offsetX < LABELS_WIDTH) return undefined;
  const {boxes} = lane;
  const time = timeAt(event.offsetX);
  const distance = (/** @type {number} */ box) => Math.max(boxes.starts[box] - time, time - boxes.end(box));
  let nearest = -1;
  boxes.forEachBetween(timeAt(event.offsetX - 2), timeAt(event.offsetX + 2), box => {
    if (nearest < 0 || distance(box) < distance(nearest)) nearest = box;
  });
  return nearest < 0 ? undefined : {lane, box: nearest, start: boxes.starts[nearest], end: boxes.end(nearest)};
}

/** @param {MouseEvent} event */
function showTip(event) {
  const tip = element("tip");
  const found = boxAt(event);
  tip.hidden = found === undefined;
  if (found === undefined) return;
  const {lane, box, start, end} = found;
  tip.textContent = `${lane.namesOf(box)[0]}\n${formatTime(end - start)} on ${lane.label}\n` +
      `from ${formatTime(start, 1000)}${lane.remarkOn ? lane.remarkOn(box) : ""}`;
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
    const found = boxAt(event);
    if (found === undefined) return;
    const {start, end} = found;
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
  for (const box of [criticalOnly, withMessages, byPhase]) box.addEventListener("change", redraw);
  addEventListener("resize", redraw);
  matchMedia("(prefers-color-scheme: dark)").addEventListener("change", redraw);
}

listenToPointer();
listenToControls();
