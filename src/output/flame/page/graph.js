// Draws the boxes. Only those in view and a pixel wide are visited, however many there are.

const ROW_HEIGHT = 20;
const LABEL_INSET = 5;
const NARROWEST_BOX = 1;
const NARROWEST_LABEL = 30;
const DEEP_ROWS = 16;
const ZOOM_MILLISECONDS = 160;

class Graph {
  /**
   * @param {string} id Of its viewport.
   * @param {boolean} growsUp
   * @param {Box} root
   * @param {Palette} palette
   */
  constructor(id, growsUp, root, palette) {
    this.viewport = element(id, HTMLElement);
    this.canvas = document.createElement("canvas");
    this.extent = make("div", "extent", this.canvas);
    this.viewport.append(this.extent);
    this.pen = clearCanvas(this.canvas, 0, 0, 12);
    this.growsUp = growsUp;
    /** The root of the callers is that of the callees, which draw it. */
    this.firstDepth = growsUp ? 1 : 0;
    this.palette = palette;
    this.root = root;
    this.zoomed = root;
    /** The weights at the left edge and across the canvas. */
    this.range = { start: 0, weight: root.weight };
    this.glide = { from: this.range, since: -Infinity };
    /** @type {Box | null} */
    this.cursor = null;
    /** @type {Box | null} */
    this.hovered = null;
    /** The boxes of this main symbol are outlined. */
    this.markedSymbol = -1;
    /** @type {Uint8Array | null} */
    this.matches = null;
    this.width = 0;
    this.height = 0;
    /** @type {Map<number, number>} */
    this.nameWidths = new Map();
    this.redraw = onceAFrame(() => this.draw());
    this.viewport.addEventListener("scroll", this.redraw);
    const resize = onceAFrame(() => {
      this.fitExtent();
      this.draw();
    });
    new ResizeObserver(resize).observe(this.viewport);
  }

  /** How far the first row is out of view. */
  get scrolled() {
    return Math.round(Math.abs(this.viewport.scrollTop));
  }

  set scrolled(pixels) {
    this.viewport.scrollTop = Math.max(pixels, 0) * (this.growsUp ? -1 : 1);
  }

  /**
   * @param {number} depth
   * @returns {number} From the first row.
   */
  offsetOf(depth) {
    return (depth - this.firstDepth) * ROW_HEIGHT;
  }

  /**
   * Scrolls so that the box and as many of its children as fit are in view.
   * @param {Box} root
   * @param {Box} box The one to zoom to.
   */
  show(root, box) {
    if (box === this.zoomed) return;
    const isStill = root !== this.root || matchMedia("(prefers-reduced-motion: reduce)").matches;
    const keepsPlace = root !== this.root && box.path === this.zoomed.path &&
      root.symbol === this.root.symbol && !root.stacks === !this.root.stacks;
    this.glide = { from: this.range, since: isStill ? -Infinity : performance.now() };
    this.root = root;
    this.zoomed = box;
    this.hovered = null;
    this.fitExtent();
    if (!keepsPlace) this.scrolled = this.offsetOf(box.depth - 2);
    this.redraw();
  }

  /** Makes room to scroll to the deepest box that is wide enough to be drawn. */
  fitExtent() {
    this.width = this.extent.clientWidth;
    const least = (NARROWEST_BOX * this.zoomed.weight) / Math.max(this.width, 1);
    let [deepest, deepestLabel] = [0, 0];
    const pending = [this.zoomed];
    for (let box; (box = pending.pop()); ) {
      deepest = Math.max(deepest, box.depth);
      if (this.widthOf(box) >= NARROWEST_LABEL) deepestLabel = Math.max(deepestLabel, box.depth);
      for (const child of box.children) {
        if (child.weight < least) break;
        pending.push(child);
      }
    }
    // Callers and callees share their room by what they need.
    this.viewport.style.flexGrow = String(Math.min(deepestLabel + 3, DEEP_ROWS));
    this.height = this.viewport.clientHeight;
    this.extent.style.height = `${Math.max(this.offsetOf(deepest + 1.5), this.height)}px`;
  }

  /**
   * @param {Box} box
   * @param {number} width In pixels.
   * @returns {Box} The zoom at which the box is at least that wide: if it can be, the present one.
   */
  zoomFor(box, width) {
    const isInside = box.depth >= this.zoomed.depth && this.spans(box);
    if (isInside && this.widthOf(box) >= width) return this.zoomed;
    if (box.depth < this.zoomed.depth && this.zoomed.path.startsWith(box.path)) return box;
    let zoom = box;
    while (zoom.parent && box.weight * this.width >= zoom.parent.weight * width) zoom = zoom.parent;
    return zoom;
  }

  /** @param {Box} box */
  scrollTo(box) {
    const top = this.offsetOf(box.depth);
    const margin = Math.min(3 * ROW_HEIGHT, this.height / 2);
    const least = top + ROW_HEIGHT + margin - this.height;
    this.scrolled = Math.min(top - ROW_HEIGHT, Math.max(this.scrolled, least));
  }

  /**
   * @param {Box} box
   * @returns {boolean}
   */
  spans(box) {
    return box.start >= this.zoomed.start && box.start < this.zoomed.start + this.zoomed.weight;
  }

  /**
   * @param {Box} box
   * @returns {number}
   */
  widthOf(box) {
    return (box.weight / this.zoomed.weight) * this.width;
  }

  /**
   * @param {number} x
   * @param {number} y Both within the canvas.
   * @returns {Box | null}
   */
  boxAt(x, y) {
    const position = this.range.start + (x / this.width) * this.range.weight;
    const offset = (this.growsUp ? this.height - y : y) + this.scrolled;
    const depth = Math.floor(offset / ROW_HEIGHT) + this.firstDepth;
    /** @type {Box | undefined} */
    let box = this.root;
    while (box && box.depth < depth) {
      box = box.children.find((child) => position < child.start + child.weight);
      if (box && this.widthOf(box) < NARROWEST_BOX && box.depth < depth) return null;
    }
    return box?.weight ? box : null;
  }

  advanceZoom() {
    const { from, since } = this.glide;
    const left = Math.max(0, 1 - (performance.now() - since) / ZOOM_MILLISECONDS) ** 3;
    this.range = {
      start: from.start * left + this.zoomed.start * (1 - left),
      weight: from.weight * left + this.zoomed.weight * (1 - left),
    };
    if (left > 0) this.redraw();
  }

  draw() {
    this.advanceZoom();
    clearCanvas(this.canvas, this.width, this.height, 12);
    if (!this.root.weight) {
      this.pen.fillStyle = this.palette.faintInk;
      if (!this.growsUp) this.pen.fillText("There are no such samples.", 0, ROW_HEIGHT / 2);
      return;
    }
    const scrolled = this.scrolled;
    /** @param {number} offset */
    const yOf = (offset) => (this.growsUp ? this.height - ROW_HEIGHT - offset : offset);
    const scale = this.width / this.range.weight;
    const pending = [this.root];
    for (let box; (box = pending.pop()); ) {
      const offset = this.offsetOf(box.depth) - scrolled;
      if (offset > -ROW_HEIGHT) this.drawBox(box, yOf(offset));
      if (offset + ROW_HEIGHT >= this.height) continue;
      const children = box.children;
      for (const child of children) {
        const x = (child.start - this.range.start) * scale;
        if (x >= this.width) break;
        if (child.weight * scale < NARROWEST_BOX) {
          const last = children[children.length - 1];
          const crowd = last.start + last.weight - child.start;
          this.drawCrowd(child, x, yOf(offset + ROW_HEIGHT), crowd * scale);
          break;
        }
        if (x + child.weight * scale > 0) pending.push(child);
      }
    }
  }

  /**
   * Boxes too narrow to draw, as one pale strip.
   * @param {Box} widest
   * @param {number} x
   * @param {number} y
   * @param {number} width
   */
  drawCrowd(widest, x, y, width) {
    if (width < NARROWEST_BOX) return;
    this.pen.globalAlpha = 0.4;
    this.pen.fillStyle = this.matches ? this.palette.dimmed : this.palette.fill(widest.symbol);
    this.pen.fillRect(x, y, width, ROW_HEIGHT - 1);
    this.pen.globalAlpha = 1;
  }

  /**
   * @param {Box} box
   * @param {number} y
   */
  drawBox(box, y) {
    const pen = this.pen;
    const scale = this.width / this.range.weight;
    const offset = box.start - this.range.start;
    const x = Math.round(Math.max(0, offset * scale));
    const end = Math.round(Math.min(this.width, (offset + box.weight) * scale));
    const width = end - x > 2 && end < this.width ? end - x - 1 : end - x;
    const isDimmed = this.matches !== null && !this.matches[box.symbol];
    const isAbove = box.depth < this.zoomed.depth;
    pen.globalAlpha = isAbove ? 0.4 : 1;
    pen.fillStyle = isDimmed ? this.palette.dimmed : this.palette.fill(box.symbol);
    if (width > 8) pen.fill(roundedBox(x, y, width, ROW_HEIGHT - 1));
    else pen.fillRect(x, y, width, ROW_HEIGHT - 1);
    const kind = profile.symbols[box.symbol].kind;
    if ((kind === "cut" || kind === "unknown") && !isDimmed) this.hatch(x, y, width);
    const ink = isAbove ? this.palette.outline : this.palette.ink(box.symbol);
    pen.globalAlpha = isAbove ? 0.75 : 1;
    pen.fillStyle = isDimmed ? this.palette.faintInk : ink;
    if (width >= NARROWEST_LABEL) this.drawLabel(box, x, y, width);
    const isMiddle = !box.parent && box.symbol !== ROOT_SYMBOL;
    const isSelected =
      isMiddle || box === this.cursor || mainSymbol[box.symbol] === this.markedSymbol;
    if (isSelected || box === this.hovered) {
      pen.globalAlpha = isSelected ? 0.9 : 0.45;
      pen.strokeStyle = this.palette.outline;
      const line = (pen.lineWidth = box === this.cursor ? 2 : 1);
      pen.stroke(
        roundedBox(x + line / 2, y + line / 2, Math.max(width - line, 1), ROW_HEIGHT - 1 - line));
    }
    pen.globalAlpha = 1;
  }

  /**
   * @param {number} x
   * @param {number} y
   * @param {number} width
   */
  hatch(x, y, width) {
    const rise = ROW_HEIGHT - 1;
    const stripes = new Path2D();
    for (let at = x - (x % 8) - 24; at < x + width; at += 8) {
      stripes.moveTo(at, y + rise);
      stripes.lineTo(at + rise, y);
    }
    this.pen.save();
    this.pen.clip(roundedBox(x, y, width, rise));
    this.pen.strokeStyle = this.palette.hatching;
    this.pen.lineWidth = 2;
    this.pen.stroke(stripes);
    this.pen.restore();
  }

  /**
   * @param {Box} box
   * @param {number} x
   * @param {number} y
   * @param {number} width
   */
  drawLabel(box, x, y, width) {
    const name = profile.symbols[box.symbol].name;
    const room = width - 2 * LABEL_INSET;
    const needed = this.nameWidths.get(box.symbol) ?? this.pen.measureText(name).width;
    this.nameWidths.set(box.symbol, needed);
    const label = needed <= room ? name : this.shortened(name, room);
    this.pen.fillText(label, x + LABEL_INSET, y + ROW_HEIGHT / 2, room);
  }

  /**
   * Drops template arguments and BPF tags, then outer scopes, and only then the end of the name.
   * @param {string} name
   * @param {number} room
   * @returns {string}
   */
  shortened(name, room) {
    let label = withoutTemplateArguments(name).replace(/^bpf_prog_[0-9a-f]{16}_/, "");
    let width = this.pen.measureText(label).width;
    for (let scope; width > room && (scope = label.indexOf("::")) > 0; ) {
      label = label.slice(scope + 2);
      width = this.pen.measureText(label).width;
    }
    if (width <= room) return label;
    const letters = [...label];
    return `${letters.slice(0, Math.floor((letters.length * (room - 9)) / width)).join("")}…`;
  }
}

/**
 * @param {number} x
 * @param {number} y
 * @param {number} width
 * @param {number} height
 * @returns {Path2D}
 */
function roundedBox(x, y, width, height) {
  const radius = Math.min(3, width / 2);
  const path = new Path2D();
  path.moveTo(x + radius, y);
  path.arcTo(x + width, y, x + width, y + height, radius);
  path.arcTo(x + width, y + height, x, y + height, radius);
  path.arcTo(x, y + height, x, y, radius);
  path.arcTo(x, y, x + width, y, radius);
  path.closePath();
  return path;
}
