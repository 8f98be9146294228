// The time axis, the strip of all activity, and the ranges that are chosen on them.

const STRIP_HEIGHT = 34;
const AXIS_HEIGHT = 16;
const TICK_SPACING = 70;

/**
 * @param {Float64Array} sums For each edge of a slice, the weight up to there.
 * @param {Slices} span
 * @param {number} count
 * @returns {Float64Array} In each of that many equal columns, the weight for each nanosecond.
 */
function columnsOf(sums, [from, to], count) {
  const width = (to - from) / count;
  /** @param {number} position */
  const sumAt = (position) => {
    const slice = Math.min(Math.floor(position), sums.length - 2);
    return sums[slice] + (sums[slice + 1] - sums[slice]) * (position - slice);
  };
  return new Float64Array(count).map((_, at) =>
    (sumAt(from + (at + 1) * width) - sumAt(from + at * width)) / (width * profile.time.slice));
}

/**
 * @param {Slices} slices
 * @returns {string}
 */
function formatSlices([from, to]) {
  const { slice } = profile.time;
  const [start, end] = [from, to].map((edge) => formatTime(edge * slice, Math.min(slice, 1e6)));
  return `${start}–${end} s (${formatDuration((to - from) * slice)})`;
}

/**
 * @param {Slices} slices
 * @returns {string} What chooses the same samples on the command line.
 */
function timeFlag([from, to]) {
  const { start, slice } = profile.time;
  const times = [from * slice, to * slice - 1].map((offset) =>
    String(BigInt(start) + BigInt(offset)).padStart(10, "0").replace(/\d{9}$/, ".$&"));
  return `--time ${times.join(",")}`;
}

const isInKernel = remembered((/** @type {CallTree} */ tree) => {
  const symbols = profile.symbols.map(({ kind }) => ["kernel", "module", "bpf"].includes(kind));
  return Uint8Array.from(tree.host, (symbol) => Number(symbols[symbol]));
});

class Timeline {
  constructor() {
    this.plot = element("plot", HTMLElement);
    this.strip = element("strip", HTMLCanvasElement);
    /** @type {Slices} */
    this.span = [0, profile.time.count];
    this.all = new Float64Array(profile.time.count + 1);
    /** The part that a search matches, or else that in the kernel. */
    this.part = this.all;
    this.isSearching = false;
    this.isOfWaits = false;
    this.tracks = new Tracks(this);
    this.redraw = onceAFrame(() => this.draw());
    element("timeline", HTMLElement).hidden = profile.time.count < 2;
    new ResizeObserver(this.redraw).observe(this.plot);
  }

  /** Where time is drawn, right of the names of the tracks. */
  get area() {
    return element("ranges", HTMLElement).getBoundingClientRect();
  }

  /**
   * @param {number} clientX
   * @returns {number} In slices, with a fraction.
   */
  positionAt(clientX) {
    const { left, width } = this.area;
    const [from, to] = this.span;
    return from + (to - from) * Math.max(0, Math.min(1, (clientX - left) / width));
  }

  /**
   * @param {Cells} cells
   * @param {(thread: number) => boolean} isChosen
   * @param {Uint8Array | null} matches
   */
  showActivity(cells, isChosen, matches) {
    const threads = [...cells.ofThread.keys()].filter(isChosen);
    this.all = cells.accumulate(threads);
    const nodes = matches ? callTree.stacksWith(matches) : isInKernel(callTree);
    this.part = cells.accumulate(threads, nodes);
    this.isSearching = matches !== null;
    this.isOfWaits = cells.opened !== null;
    this.tracks.show(cells, isChosen);
    this.redraw();
  }

  /** @param {View} view */
  showRanges(view) {
    const span = parseSlices(view.span);
    const [time, against] = [parseSlices(view.time), parseSlices(view.against)];
    const before = String(this.span);
    const [from, to] = (this.span = span ?? [0, profile.time.count]);
    for (const [id, range] of Object.entries({ "time-range": time, "base-range": against })) {
      const band = element(id, HTMLElement);
      band.hidden = !range;
      if (!range) continue;
      band.style.left = `${(100 * (range[0] - from)) / (to - from)}%`;
      band.style.width = `${(100 * (range[1] - range[0])) / (to - from)}%`;
    }
    const label = element("time-label", HTMLElement);
    label.textContent = time ? formatSlices(time) : against ? "All time" : "Drag to choose a time";
    if (against) label.append(` against ${formatSlices(against)}`);
    element("time-flag", HTMLElement).textContent = time ? timeFlag(time) : "";
    element("compare", HTMLElement).hidden = !time;
    element("magnify", HTMLElement).hidden = !time && !span;
    element("all-time", HTMLElement).hidden = !time && !against;
    setPressed("magnify", span !== null);
    if (String(this.span) !== before) this.redraw();
  }

  draw() {
    const { width } = this.area;
    if (!width) return;
    const pen = clearCanvas(this.strip, width, STRIP_HEIGHT + AXIS_HEIGHT, 10);
    const count = Math.ceil(width / 3);
    const all = columnsOf(this.all, this.span, count);
    const most = Math.max(...all) || 1;
    const colours = this.isSearching ? ["thumb", "accent"]
      : [this.isOfWaits ? "thumb" : "running", "kernel"];
    [all, columnsOf(this.part, this.span, count)].forEach((columns, layer) => {
      pen.fillStyle = themeColour(colours[layer]);
      const least = layer && !this.isSearching ? 0 : 1;
      columns.forEach((value, at) => {
        const height =
          value > most * 1e-9 ? Math.max(least, ((STRIP_HEIGHT - 2) * value) / most) : 0;
        const [left, right] = [at, at + 1].map((edge) => Math.round((edge * width) / count));
        pen.fillRect(left, AXIS_HEIGHT + STRIP_HEIGHT - height, right - left, height);
      });
    });
    this.drawAxis(pen, width);
    this.tracks.draw();
  }

  /**
   * @param {CanvasRenderingContext2D} pen
   * @param {number} width
   */
  drawAxis(pen, width) {
    const [start, end] = this.span.map((edge) => edge * profile.time.slice);
    const least = ((end - start) * TICK_SPACING) / width;
    const power = 10 ** Math.floor(Math.log10(least));
    const step = power * ([1, 2, 5].find((factor) => factor * power >= least) ?? 10);
    pen.fillStyle = themeColour("faint");
    for (let time = Math.ceil(start / step) * step; time < end; time += step) {
      const x = Math.round((width * (time - start)) / (end - start));
      const label = `${formatTime(time, step)} s`;
      pen.fillRect(x, 3, 1, AXIS_HEIGHT - 5);
      if (x + 4 + pen.measureText(label).width < width) pen.fillText(label, x + 4, AXIS_HEIGHT / 2);
    }
  }
}
