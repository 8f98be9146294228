// A track for each thread. Only those in view are drawn, however many there are.

const TRACK_HEIGHT = 15;
const TRACK_COLUMN = 2;
const LIFE_IN_SAMPLES = 100;

/**
 * @param {number} thread
 * @param {Slices} span
 * @param {number} count Of columns.
 * @returns {Record<string, Float64Array> | null} The part of each column that it spent in each
 *   state, if the recording tells.
 */
function statesOf(thread, span, count) {
  const { states } = profile;
  if (!states || !unpackedCells(states.alive).ofThread.has(thread)) return null;
  const [alive, runnable, blocked, unknown] =
    [states.alive, states.runnable, states.blocked, states.unknown]
      .map((packed) => columnsOf(unpackedCells(packed).accumulate([thread]), span, count));
  const running =
    alive.map((part, at) => Math.max(0, part - runnable[at] - blocked[at] - unknown[at]));
  return { running, runnable, blocked, unknown };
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
    element("states", HTMLElement).hidden = !profile.states;
    element("unknown-state", HTMLElement).hidden = !profile.states?.unknown.count;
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
    for (const [thread, run] of cells.ofThread) samples.set(thread, run.samples);
    // A thread that only waits matters too: its life counts as up to a few samples.
    const alive = profile.states && unpackedCells(profile.states.alive);
    for (const [thread, { first, end }] of alive?.ofThread ?? []) {
      const slices = alive ? alive.slice[end - 1] - alive.slice[first] : 0;
      addTo(samples, thread, (LIFE_IN_SAMPLES * slices) / profile.time.count);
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

  /** @param {number} distance In tracks. */
  scroll(distance) {
    const most = this.threads.length;
    this.viewport.scrollTop += TRACK_HEIGHT * Math.max(-most, Math.min(distance, most));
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
    const states = shown.map((thread) => statesOf(thread, span, count));
    const tracks = shown.map((thread, row) => states[row] ??
      { [cells.opened ? "blocked" : "running"]: activity(thread) });
    // The busiest thread sets the scale of samples, so that scrolling seldom changes it.
    const sampled = tracks.filter((_, row) => !states[row]).flatMap(Object.values);
    const most = [activity(this.threads[0]), ...sampled]
      .reduce((largest, columns) => Math.max(largest, ...columns), 0) || 1;
    shown.forEach((thread, row) => {
      const y = (first + row) * TRACK_HEIGHT - Math.round(viewport.scrollTop);
      pen.globalAlpha = this.isChosen(thread) ? 1 : 0.35;
      pen.fillStyle = themeColour("ink");
      pen.fillText(fitted(pen, threadLabel(thread), left - 8), 0, y + TRACK_HEIGHT / 2);
      pen.fillStyle = themeColour("panel");
      pen.fillRect(left, y + 1, area.width, TRACK_HEIGHT - 2);
      drawTrack(pen, tracks[row], states[row] ? 1 : most, [left, y + TRACK_HEIGHT - 1], area.width);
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
    shown = [...letters.slice(0, kept / 2), "…", ...letters.slice(-Math.ceil(kept / 2))].join("");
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
  const count = Object.values(layers)[0].length;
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
