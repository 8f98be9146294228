// Draws the boxes. Only those in view and a pixel wide are visited, however many there are.

const ROW_HEIGHT = 20;
const LABEL_INSET = 5;
const NARROWEST_BOX = 1;
const NARROWEST_LABEL = 30;
const ZOOM_MILLISECONDS = 160;

class Graph {
  /**
   * @param {Box} root
   * @param {Palette} palette
   */
  constructor(root, palette) {
    this.viewport = element("graph", HTMLElement);
    this.extent = element("extent", HTMLElement);
    this.canvas = element("canvas", HTMLCanvasElement);
    this.pen = /** @type {CanvasRenderingContext2D} */ (this.canvas.getContext("2d"));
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
    /** Without a cursor, the boxes of this symbol are outlined. */
    this.markedSymbol = -1;
    /** @type {Uint8Array | null} */
    this.matches = null;
    this.width = 0;
    this.height = 0;
    this.isDrawPending = false;
    /** @type {Map<number, number>} */
    this.nameWidths = new Map();
    this.viewport.addEventListener("scroll", () => this.redraw());
    new ResizeObserver(() => this.resize()).observe(this.extent);
    new ResizeObserver(() => this.resize()).observe(this.viewport);
  }

  /** @param {Box} root */
  show(root) {
    this.root = root;
    this.cursor = this.hovered = null;
    this.viewport.scrollTop = 0;
    this.zoomTo(root);
    this.glide.since = -Infinity;
  }

  /** @param {Box} box */
  zoomTo(box) {
    const still = matchMedia("(prefers-reduced-motion: reduce)").matches;
    this.glide = { from: this.range, since: still ? -Infinity : performance.now() };
    this.zoomed = box;
    this.fitExtent();
    this.redraw();
  }

  resize() {
    const width = this.extent.clientWidth;
    const height = this.viewport.clientHeight;
    if (width === this.width && height === this.height) return;
    this.width = width;
    this.height = height;
    requestAnimationFrame(() => this.fitExtent());
    this.redraw();
  }

  /** Makes room to scroll to the deepest box that is wide enough to be drawn. */
  fitExtent() {
    const least = (NARROWEST_BOX * this.zoomed.weight) / Math.max(this.width, 1);
    let deepest = 0;
    const pending = [this.zoomed];
    for (let box; (box = pending.pop()); ) {
      deepest = Math.max(deepest, box.depth);
      for (const child of box.children) {
        if (child.weight < least) break;
        pending.push(child);
      }
    }
    this.extent.style.height = `${Math.max((deepest + 1.5) * ROW_HEIGHT, this.height)}px`;
  }

  /** @param {Box} box */
  reveal(box) {
    if (box.depth < this.zoomed.depth || !this.spans(box)) this.zoomTo(box.parent ?? box);
    else if (box.parent && this.widthOf(box) < NARROWEST_BOX) this.zoomTo(box);
    const top = box.depth * ROW_HEIGHT;
    const least = top + ROW_HEIGHT - this.height;
    this.viewport.scrollTop = Math.min(top, Math.max(this.viewport.scrollTop, least));
    this.redraw();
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
    const depth = Math.floor((y + this.viewport.scrollTop) / ROW_HEIGHT);
    /** @type {Box | undefined} */
    let box = this.root;
    while (box && box.depth < depth) {
      box = box.children.find((child) => position < child.start + child.weight);
      if (box && this.widthOf(box) < NARROWEST_BOX && box.depth < depth) return null;
    }
    return box ?? null;
  }

  redraw() {
    if (this.isDrawPending) return;
    this.isDrawPending = true;
    requestAnimationFrame(() => {
      this.isDrawPending = false;
      this.advanceZoom();
      this.draw();
    });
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

  preparePen() {
    const ratio = devicePixelRatio;
    const [width, height] = [Math.round(this.width * ratio), Math.round(this.height * ratio)];
    if (this.canvas.width !== width || this.canvas.height !== height) {
      Object.assign(this.canvas, { width, height });
      Object.assign(this.canvas.style, { width: `${this.width}px`, height: `${this.height}px` });
    }
    this.pen.setTransform(ratio, 0, 0, ratio, 0, 0);
    this.pen.clearRect(0, 0, this.width, this.height);
    this.pen.font = `12px ${getComputedStyle(document.body).fontFamily}`;
    this.pen.textBaseline = "middle";
  }

  draw() {
    this.preparePen();
    const scrolled = Math.round(this.viewport.scrollTop);
    const scale = this.width / this.range.weight;
    const pending = [this.root];
    for (let box; (box = pending.pop()); ) {
      const y = box.depth * ROW_HEIGHT - scrolled;
      if (y > -ROW_HEIGHT) this.drawBox(box, y);
      if (y + ROW_HEIGHT >= this.height) continue;
      const children = box.children;
      for (const child of children) {
        const x = (child.start - this.range.start) * scale;
        if (x >= this.width) break;
        if (child.weight * scale < NARROWEST_BOX) {
          const last = children[children.length - 1];
          const crowd = last.start + last.weight - child.start;
          this.drawCrowd(child, x, y + ROW_HEIGHT, crowd * scale);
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
    this.pen.fillStyle = this.matches ? this.palette.dimmed : this.palette.fills[widest.symbol];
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
    pen.fillStyle = isDimmed ? this.palette.dimmed : this.palette.fills[box.symbol];
    if (width > 8) pen.fill(roundedBox(x, y, width, ROW_HEIGHT - 1));
    else pen.fillRect(x, y, width, ROW_HEIGHT - 1);
    const kind = profile.symbols[box.symbol].kind;
    if ((kind === "cut" || kind === "unknown") && !isDimmed) this.hatch(x, y, width);
    const ink = isAbove ? this.palette.outline : this.palette.inks[box.symbol];
    pen.globalAlpha = isAbove ? 0.75 : 1;
    pen.fillStyle = isDimmed ? this.palette.faintInk : ink;
    if (width >= NARROWEST_LABEL) this.drawLabel(box, x, y, width);
    const isSelected = this.cursor ? box === this.cursor : box.symbol === this.markedSymbol;
    if (isSelected || box === this.hovered) {
      pen.globalAlpha = isSelected ? 0.9 : 0.45;
      pen.strokeStyle = this.palette.outline;
      pen.stroke(roundedBox(x + 0.5, y + 0.5, Math.max(width - 1, 1), ROW_HEIGHT - 2));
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
