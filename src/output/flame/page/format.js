// Numbers as text, and text as elements. Names reach the page only as text nodes, never as markup.

const INLINED = "(inlined)";

/**
 * @param {number} share From 0 to 1.
 * @returns {string}
 */
function formatShare(share) {
  return share > 0 && share < 0.00005 ? "<0.01%" : `${(100 * share).toFixed(2)}%`;
}

/**
 * @param {number} points
 * @returns {string}
 */
function formatChange(points) {
  return `${points <= -0.005 ? "−" : "+"}${Math.abs(points).toFixed(2)}`;
}

/**
 * @param {number} count
 * @returns {string}
 */
function formatSamples(count) {
  return `${count.toLocaleString("en")} sample${count === 1 ? "" : "s"}`;
}

/**
 * @param {number} nanoseconds
 * @returns {string}
 */
function formatDuration(nanoseconds) {
  const power = Math.min(3, Math.floor(Math.log10(Math.max(nanoseconds, 1)) / 3));
  const unit = ["ns", "µs", "ms", "s"][power];
  return `${Number((nanoseconds / 1000 ** power).toPrecision(4))} ${unit}`;
}

/**
 * @param {number} nanoseconds Since the start of the timeline.
 * @param {number} step The smallest difference that must show.
 * @returns {string} In seconds, without the unit.
 */
function formatTime(nanoseconds, step) {
  return (nanoseconds / 1e9).toFixed(Math.max(0, 9 - Math.floor(Math.log10(step))));
}

/**
 * @param {string} name
 * @returns {string}
 */
function withoutTemplateArguments(name) {
  let result = "";
  let depth = 0;
  for (const part of name.split(/(operator[<>=-]+|->|[<>])/)) {
    if (part === "<" && (depth > 0 || /[\w ]$/.test(result))) {
      if (depth++ === 0) result += "<…>";
    } else if (depth === 0) {
      result += part;
    } else if (part === ">") {
      depth--;
    }
  }
  return result;
}

/** For where template arguments would push the name itself out of sight. */
const briefName = remembered((/** @type {string} */ name) =>
  (name.length > 60 ? withoutTemplateArguments(name) : name));

/**
 * @param {string} tag
 * @param {string} className
 * @param {(Node | string)[]} contents
 * @returns {HTMLElement}
 */
function make(tag, className, ...contents) {
  const made = document.createElement(tag);
  made.className = className;
  made.append(...contents);
  return made;
}

/**
 * @param {string} colour
 * @returns {HTMLElement}
 */
function swatch(colour) {
  const made = make("span", "swatch");
  made.style.background = colour;
  return made;
}

/**
 * @param {string} id Of a button.
 * @param {boolean} isPressed
 */
function setPressed(id, isPressed) {
  element(id, HTMLElement).setAttribute("aria-pressed", String(isPressed));
}

/**
 * Sizes and clears a canvas, so that its pen measures in the page's pixels.
 * @param {HTMLCanvasElement} canvas
 * @param {number} width
 * @param {number} height
 * @param {number} fontSize
 * @returns {CanvasRenderingContext2D}
 */
function clearCanvas(canvas, width, height, fontSize) {
  const ratio = devicePixelRatio;
  const size = { width: Math.round(width * ratio), height: Math.round(height * ratio) };
  if (canvas.width !== size.width || canvas.height !== size.height) {
    Object.assign(canvas, size);
    Object.assign(canvas.style, { width: `${width}px`, height: `${height}px` });
  }
  const pen = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));
  pen.setTransform(ratio, 0, 0, ratio, 0, 0);
  pen.clearRect(0, 0, width, height);
  pen.font = `${fontSize}px ${getComputedStyle(document.body).fontFamily}`;
  pen.textBaseline = "middle";
  return pen;
}

/**
 * @param {() => void} action
 * @returns {() => void} However often this is called, the action runs once before the next frame.
 */
function onceAFrame(action) {
  let isPending = false;
  return () => {
    if (isPending) return;
    isPending = true;
    requestAnimationFrame(() => {
      isPending = false;
      action();
    });
  };
}
