// Connects the pointer and the keyboard to the timeline.

/** A shorter drag, in pixels, is a click. */
const LEAST_DRAG = 3;
/** If a redraw takes longer, in milliseconds, only the band follows a drag until it ends. */
const SLOWEST_LIVE_REDRAW = 50;

class TimeControls {
  /** @param {App} app */
  constructor(app) {
    this.app = app;
    this.timeline = app.timeline;
    /** @type {{key: "time" | "against", x: number, value: string, isBegun: boolean} | null} */
    this.drag = null;
    this.redrawTime = 0;
    /** Whether the next drag chooses the range to compare with, as it does with Shift. */
    this.isComparing = false;
    const { plot } = this.timeline;
    plot.addEventListener("pointerdown", (event) => this.press(event));
    plot.addEventListener("pointermove", (event) => this.move(event));
    plot.addEventListener("pointerup", (event) => this.release(event));
    plot.addEventListener("pointercancel", () => this.endDrag());
    plot.addEventListener("pointerleave", hideTooltip);
  }

  /** @param {PointerEvent} event */
  press(event) {
    if (event.button || !(event.target instanceof HTMLCanvasElement)) return;
    const key = event.shiftKey || this.isComparing ? "against" : "time";
    this.drag = { key, x: event.clientX, value: "", isBegun: false };
  }

  /** @param {PointerEvent} event */
  move(event) {
    const { drag, timeline, app } = this;
    if (!drag || !event.buttons) {
      this.drag = null;
      this.hover(event);
      return;
    }
    if (!drag.value && Math.abs(event.clientX - drag.x) < LEAST_DRAG) return;
    timeline.plot.setPointerCapture(event.pointerId);
    const ends = [drag.x, event.clientX].map((x) => timeline.positionAt(x));
    drag.value = `${Math.floor(Math.min(...ends))}-${Math.ceil(Math.max(...ends))}`;
    if (this.redrawTime < SLOWEST_LIVE_REDRAW) this.applyDrag();
    else timeline.showRanges({ ...app.view, [drag.key]: drag.value });
  }

  /** @param {PointerEvent} event */
  hover(event) {
    const { timeline, app } = this;
    const thread = timeline.tracks.threadAt(event);
    if (thread === undefined) {
      hideTooltip();
    } else if (event.clientX < timeline.area.left) {
      showTooltip([make("div", "name", threadLabel(thread))], event);
    } else {
      showTooltip(describeMoment(thread, timeline.positionAt(event.clientX), app.palette), event);
    }
  }

  applyDrag() {
    const { drag } = this;
    if (!drag?.value || drag.value === this.app.view[drag.key]) return;
    const start = performance.now();
    this.app.change({ [drag.key]: drag.value }, !drag.isBegun);
    drag.isBegun = true;
    this.redrawTime = performance.now() - start;
  }

  endDrag() {
    this.applyDrag();
    this.drag = null;
    this.setComparing(false);
  }

  /**
   * A click chooses a thread by its name, or a wait; elsewhere it chooses all time.
   * @param {PointerEvent} event
   */
  release(event) {
    const { app, timeline } = this;
    const isClick = this.drag && !this.drag.value;
    this.endDrag();
    if (!isClick) return;
    const thread = timeline.tracks.threadAt(event);
    const wait =
      thread === undefined ? undefined : waitAt(thread, timeline.positionAt(event.clientX));
    if (thread !== undefined && event.clientX < timeline.area.left) {
      app.change({ threads: app.view.threads === String(thread) ? "" : String(thread) }, true);
    } else if (wait) {
      const [from, to] =
        [wait.start, wait.start + wait.length].map((time) => time / profile.time.slice);
      app.change({ time: `${Math.floor(from)}-${Math.ceil(to)}` }, true);
    } else {
      this.clear();
    }
  }

  /** @param {boolean} isComparing */
  setComparing(isComparing) {
    this.isComparing = isComparing;
    setPressed("compare", isComparing);
  }

  clear() {
    this.app.change({ time: "", against: "" }, true);
  }

  /** Fills the timeline with the chosen range, or shows all of it again. */
  magnify() {
    const { time, span } = this.app.view;
    this.app.change({ span: time === span ? "" : time }, true);
  }

  /** Keeps the chosen range as the one to compare with, so that the keys can choose another. */
  keepAsBase() {
    const { time, against } = this.app.view;
    this.app.change({ against: against === time ? "" : time }, true);
  }

  /**
   * Moves the range by half its length. Without one, it chooses the first tenth.
   * @param {number} step 1 or -1.
   * @param {boolean} resizes Only its end moves.
   */
  shift(step, resizes) {
    const [first, last] = this.timeline.span;
    const range = parseSlices(this.app.view.time);
    let [from, to] = range ?? [first, first + Math.ceil((last - first) / 10)];
    const distance = range ? step * Math.ceil((to - from) / 2) : 0;
    const least = resizes ? from + 1 - to : -from;
    const allowed = Math.max(least, Math.min(distance, profile.time.count - to));
    to += allowed;
    if (!resizes) from += allowed;
    this.app.change({ time: `${from}-${to}` }, !range);
  }

  fold() {
    const { viewport } = this.timeline.tracks;
    viewport.hidden = !viewport.hidden;
    element("fold", HTMLElement).setAttribute("aria-expanded", String(!viewport.hidden));
  }
}
