// Starts the page, and connects the pointer and the keyboard to it.

const app = new App();
const timeControls = new TimeControls(app);

/** @typedef {Record<string, ((event: KeyboardEvent) => void) | undefined>} Keys */

/** @param {KeyboardEvent} event */
const stepOf = ({ shiftKey }) => (shiftKey ? -1 : 1);
/** @param {"collapse" | "regex"} key */
const toggle = (key) => app.change({ [key]: app.view[key] ? "" : "1" }, key === "collapse");
const toggleMerge = () =>
  app.change({ merge: app.mergesThreads ? "0" : "1", zoom: "", box: "" }, true);
const showHelp = () => element("help", HTMLDialogElement).showModal();

/** @param {number} index */
function chooseEvent(index) {
  app.change({ event: index === FIRST_EVENT ? "" : String(index) }, true);
}

/** @param {number} distance */
function moveInTable(distance) {
  const { symbols } = app.table;
  const at = symbols.indexOf(mainSymbol[app.selected]);
  const next = Math.max(0, Math.min(at + distance, symbols.length - 1));
  app.selectFunction(symbols[at < 0 ? 0 : next]);
}

/**
 * @param {(distance: number) => void} move
 * @returns {Keys}
 */
function listKeys(move) {
  return {
    ArrowUp: () => move(-1),
    ArrowDown: () => move(1),
    PageUp: () => move(-10),
    PageDown: () => move(10),
    Home: () => move(-Infinity),
    End: () => move(Infinity),
  };
}

/** @type {Keys} */
const graphKeys = {
  ArrowUp: () => app.moveCursor(-1, 0),
  ArrowDown: () => app.moveCursor(1, 0),
  ArrowLeft: () => app.moveCursor(0, -1),
  ArrowRight: () => app.moveCursor(0, 1),
  Enter: () => {
    const { cursor } = app;
    if (cursor) app.selectBox(cursor.graph, cursor.box, cursor.box, true);
    else app.moveCursor(0, 0);
  },
};

/** @type {Record<string, Keys>} By the id of the element that has the focus, or holds that. */
const keysWithin = {
  graphs: graphKeys,
  rows: {
    ...listKeys(moveInTable),
    Enter: (event) => {
      const symbol = symbolOfRow(event.target);
      if (symbol !== mainSymbol[app.selected]) app.selectFunction(symbol);
      app.visitSelected(stepOf(event));
    },
  },
  code: {
    ...listKeys((distance) => app.code.step(distance)),
    Enter: () => (app.code.isBySource ? app.change({ code: "" }) : app.code.followJump()),
    Backspace: () => app.code.goBack(),
  },
  plot: {
    ...listKeys((distance) => app.timeline.tracks.scroll(distance)),
    ArrowLeft: ({ shiftKey }) => timeControls.shift(-1, shiftKey),
    ArrowRight: ({ shiftKey }) => timeControls.shift(1, shiftKey),
  },
};

/** @type {Keys} */
const searchKeys = {
  Enter: (event) => app.visitMatch(stepOf(event)),
  Escape: () => {
    app.change({ search: "" });
    app.graph.viewport.focus();
  },
};

/** @type {Keys} */
const pageKeys = {
  Escape: () => app.stepBack(),
  "/": () => element("search", HTMLInputElement).select(),
  "?": showHelp,
  n: () => app.visitMatch(1),
  N: () => app.visitMatch(-1),
  i: () => app.turn(app.isInverted ? "" : "inverted"),
  c: () => app.turn(app.view.around === String(app.selected) ? "" : "calls"),
  r: () => toggle("collapse"),
  m: toggleMerge,
  s: () => app.change({ code: app.view.code ? "" : "source" }),
  h: () => app.code.stepByHeat(1),
  H: () => app.code.stepByHeat(-1),
  w: () => element("whole-name", HTMLElement).click(),
  y: copySelectedName,
  z: () => timeControls.magnify(),
  b: () => timeControls.keepAsBase(),
  t: () => app.setDark(!app.dark),
  e: () => chooseEvent((profile.events.indexOf(app.choice.event) + 1) % profile.events.length),
};

/**
 * @param {KeyboardEvent} event
 * @returns {Keys[string]}
 */
function actionOf({ key, target, ctrlKey, metaKey, altKey }) {
  // The browser's own search cannot see into the canvas.
  if ((ctrlKey || metaKey) && key === "f") return pageKeys["/"];
  if (ctrlKey || metaKey || altKey || element("help", HTMLDialogElement).open) return undefined;
  if (target instanceof HTMLInputElement) return searchKeys[key];
  if (!(target instanceof Element) || target instanceof HTMLSelectElement) return undefined;
  const region = Object.keys(keysWithin).find((id) => target.closest(`#${id}`));
  const keys = region ? keysWithin[region] : target === document.body ? graphKeys : {};
  return keys[key] ?? pageKeys[key];
}

function connectKeyboard() {
  document.addEventListener("keydown", (event) => {
    const action = actionOf(event);
    if (!action) return;
    event.preventDefault();
    action(event);
  });
}

function connectControls() {
  /** @type {Record<string, (event: MouseEvent) => void>} */
  const clicks = {
    "top-down": () => app.turn(""),
    inverted: () => app.turn("inverted"),
    calls: () => app.turn("calls"),
    collapse: () => toggle("collapse"),
    merge: toggleMerge,
    regex: () => toggle("regex"),
    theme: () => app.setDark(!app.dark),
    "show-help": showHelp,
    reset: () => app.resetZoom(),
    "by-self": () => app.change({ sort: "self" }),
    "by-total": () => app.change({ sort: "total" }),
    "by-change": () => app.change({ sort: "" }),
    "by-address": () => app.change({ code: "" }),
    "by-line": () => app.change({ code: "source" }),
    "copy-name": copySelectedName,
    "whole-name": () =>
      setPressed("whole-name", element("details", HTMLElement).classList.toggle("whole")),
    rows: ({ target }) => app.selectFunction(symbolOfRow(target)),
    code: ({ target }) => app.code.click(target),
    fold: () => timeControls.fold(),
    compare: () => timeControls.setComparing(!timeControls.isComparing),
    magnify: () => timeControls.magnify(),
    "all-time": () => timeControls.clear(),
  };
  for (const [id, action] of Object.entries(clicks)) {
    element(id, HTMLElement).addEventListener("click", action);
  }
  element("rows", HTMLElement).addEventListener("dblclick", () => app.visitSelected(1));
  const events = element("event", HTMLSelectElement);
  events.addEventListener("change", () => chooseEvent(events.selectedIndex));
  const threads = element("thread", HTMLSelectElement);
  threads.addEventListener("change", () => app.change({ threads: threads.value }, true));
  const search = element("search", HTMLInputElement);
  search.addEventListener("input", () => app.change({ search: search.value }));
  matchMedia("(prefers-color-scheme: dark)")
    .addEventListener("change", ({ matches }) => app.setDark(matches));
  addEventListener("popstate", () => app.followAddress());
}

/** @param {Graph} graph */
function connectGraph(graph) {
  /**
   * @param {Box | null} box
   * @param {MouseEvent} event
   */
  const hover = (box, event) => {
    if (box !== graph.hovered) graph.redraw();
    graph.hovered = box;
    graph.canvas.classList.toggle("pointing", box !== null);
    if (box) showTooltip(describeSymbol(box.symbol, app.choice, box), event);
    else hideTooltip();
  };
  graph.canvas.addEventListener("mousemove",
    (event) => hover(graph.boxAt(event.offsetX, event.offsetY), event));
  graph.canvas.addEventListener("mouseleave", (event) => hover(null, event));
  graph.viewport.addEventListener("scroll", hideTooltip);
  graph.canvas.addEventListener("click", (event) => {
    const box = graph.boxAt(event.offsetX, event.offsetY);
    if (!box) return;
    hover(null, event);
    app.selectBox(graph, box, box, true);
  });
}

function connectDivider() {
  const bar = element("bar", HTMLElement);
  const panes = element("panes", HTMLElement);
  bar.addEventListener("pointerdown", (event) => {
    if (!(event.target instanceof HTMLButtonElement)) bar.setPointerCapture(event.pointerId);
  });
  bar.addEventListener("pointermove", (event) => {
    if (!bar.hasPointerCapture(event.pointerId)) return;
    const height = innerHeight - event.clientY - bar.offsetHeight / 2;
    const percent = Math.max(0, Math.min(80, (100 * height) / innerHeight));
    panes.style.setProperty("--height", `${percent}vh`);
  });
}

connectKeyboard();
connectControls();
connectGraph(app.graph);
connectGraph(app.callers);
connectDivider();
