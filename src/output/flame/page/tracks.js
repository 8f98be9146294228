// A track for each thread. Only those in view are drawn, however many there are.

const TRACK_HEIGHT = 15;
const TRACK_COLUMN = 2;

/**
 * With these three events, a track shows the thread's states rather than its samples.
 * @type {PackedCells[]}
 */
const stateEvents = ["wall", "off-cpu", "runqueue"].flatMap((wanted) => profile.events
  .filter(({ name, cells }) => name === wanted && cells.hasStretches).map(({ cells }) => cells));
const HAS_STATES = profile.events.some(({ name, cells }) => name === "wall" && cells.hasStretches);

/**
 * @param {number} thread
 * @param {Slices} span
 * @param {number} count Of columns.
 * @returns {Record<string, Float64Array>} The part of each column that it spent in each state.
 */
function statesOf(thread, span, count) {
  const [alive, off = new Float64Array(count), runnable = new Float64Array(count)] = stateEvents.map(
    (packed) => columnsOf(unpackedCells(packed).accumulate([thread]), span, count));
  return {
    running: alive.map((part, at) => Math.max(0, Math.min(part, 1) - off[at])),
    runnable,
    blocked: off.map((part, at) => Math.max(0, part - runnable[at])),
  };
}

class Tracks {
  /** @param {Timeline} timeline */
  constructor(timeline) {
    this.timeline = timeline;
    this.viewport = element("tracks", HTMLElement);
    this.canvas = element("track-canvas", HTMLCanvasElement);
    /** @type {Cells | null} */
    this.cells = null;
    /** @type {number[]} The busiest first. */
    this.threads = [];
    /** @type {(thread: number) => boolean} */
    this.isChosen = () => true;
    element("states", HTMLElement).hidden = !HAS_STATES;
    this.viewport.addEventListener("scroll", onceAFrame(() => this.draw()));
  }

  /**
   * @param {Cells} cells
   * @param {(thread: number) => boolean} isChosen
   */
  show(cells, isChosen) {
    this.isChosen = isChosen;
    if (cells === this.cells) return;
    this.cells = cells;
    /** @type {Map<number, number>} */
    const samples = new Map();
    for (const each of HAS_STATES ? [cells, unpackedCells(stateEvents[0])] : [cells]) {
      for (const [thread, run] of each.ofThread) addTo(samples, thread, run.samples);
    }
    this.threads = heaviestFirst(samples);
    element("track-extent", HTMLElement).style.height = `${this.threads.length * TRACK_HEIGHT}px`;
    const count = this.threads.length;
    element("fold", HTMLElement).textContent =
      `${count.toLocaleString("en")} thread${count === 1 ? "" : "s"}`;
  }

  /**
   * @param {MouseEvent} pointer
   * @returns {number | undefined}
   */
  threadAt({ clientY, target }) {
    if (target !== this.canvas) return undefined;
    const y = clientY - this.canvas.getBoundingClientRect().top + this.viewport.scrollTop;
    return this.threads[Math.floor(y / TRACK_HEIGHT)];
  }

  draw() {
    const { area, span } = this.timeline;
    const { cells, viewport } = this;
    if (!cells || viewport.hidden) return;
    const left = area.left - viewport.getBoundingClientRect().left;
    const pen = clearCanvas(this.canvas, left + area.width, viewport.clientHeight, 11);
    const count = Math.ceil(area.width / TRACK_COLUMN);
    const first = Math.floor(viewport.scrollTop / TRACK_HEIGHT);
    const shown = this.threads.slice(first, first + viewport.clientHeight / TRACK_HEIGHT + 2);
    /** @param {number} thread */
    const activity = (thread) => columnsOf(cells.accumulate([thread]), span, count);
    const tracks = shown.map((thread) =>
      (HAS_STATES ? statesOf(thread, span, count) : { running: activity(thread) }));
    // The busiest thread sets the scale, so that scrolling seldom changes it.
    const most = HAS_STATES ? 1 : [activity(this.threads[0]), ...tracks.map(({ running }) => running)]
      .reduce((largest, columns) => Math.max(largest, ...columns), 0) || 1;
    shown.forEach((thread, row) => {
      const y = (first + row) * TRACK_HEIGHT - Math.round(viewport.scrollTop);
      pen.globalAlpha = this.isChosen(thread) ? 1 : 0.35;
      pen.fillStyle = themeColour("ink");
      pen.fillText(fitted(pen, threadLabel(thread), left - 8), 0, y + TRACK_HEIGHT / 2);
      pen.fillStyle = themeColour("panel");
      pen.fillRect(left, y + 1, area.width, TRACK_HEIGHT - 2);
      drawTrack(pen, tracks[row], most, [left, y + TRACK_HEIGHT - 1], area.width);
    });
  }
}

/**
 * @param {CanvasRenderingContext2D} pen
 * @param {string} text
 * @param {number} room
 * @returns {string} Shortened in the middle, since threads often differ at the end.
 */
function fitted(pen, text, room) {
  const letters = [...text];
  let shown = text;
  for (let kept = letters.length - 2; kept > 1 && pen.measureText(shown).width > room; kept--) {
    shown = `${letters.slice(0, kept / 2).join("")}…${letters.slice(-Math.ceil(kept / 2)).join("")}`;
  }
  return shown;
}

/**
 * @param {CanvasRenderingContext2D} pen
 * @param {Record<string, Float64Array>} layers By the name of their colour; the lowest first.
 * @param {number} most What fills the track.
 * @param {[number, number]} corner At the lower left.
 * @param {number} width
 */
function drawTrack(pen, layers, most, [left, bottom], width) {
  const room = TRACK_HEIGHT - 2;
  const count = layers.running.length;
  const filled = new Float64Array(count);
  for (const [state, columns] of Object.entries(layers)) {
    pen.fillStyle = themeColour(state);
    columns.forEach((value, at) => {
      if (value <= most * 1e-4) return;
      const height = Math.min(Math.max(1, (room * value) / most), room - filled[at]);
      const [from, to] = [at, at + 1].map((edge) => Math.round(left + (edge * width) / count));
      filled[at] += height;
      pen.fillRect(from, bottom - filled[at], to - from, height);
    });
  }
}
