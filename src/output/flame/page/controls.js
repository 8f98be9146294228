// Starts the page, and connects the pointer and the keyboard to it.

const app = new App();

/**
 * @param {Box} box
 * @param {number} distance
 * @returns {Box | undefined}
 */
function siblingOf(box, distance) {
  const siblings = box.parent?.children ?? [];
  return siblings[siblings.indexOf(box) + distance];
}

/** @type {Map<string, () => void>} */
const graphKeys = new Map(Object.entries({
  ArrowUp: () => app.moveCursor((box) => box.parent),
  ArrowDown: () => app.moveCursor((box) => box.children[0]),
  ArrowLeft: () => app.moveCursor((box) => siblingOf(box, -1)),
  ArrowRight: () => app.moveCursor((box) => siblingOf(box, 1)),
  Enter: () => app.zoom(app.graph.cursor ?? app.graph.root),
}));

/** @type {Map<string, () => void>} */
const pageKeys = new Map(Object.entries({
  Escape: () => app.stepBack(),
  "/": () => app.searchField.select(),
  "?": () => element("help", HTMLDialogElement).showModal(),
  i: () => app.setInverted(!app.inverted),
  t: () => app.setDark(!app.graph.palette.dark),
  e: () => {
    app.eventMenu.selectedIndex = (app.eventMenu.selectedIndex + 1) % profile.events.length;
    app.chooseEvent();
  },
}));

/**
 * @param {KeyboardEvent} event
 * @returns {(() => void) | undefined}
 */
function actionOf({ key, target, ctrlKey, metaKey, altKey }) {
  // The browser's own search cannot see into the canvas.
  if ((ctrlKey || metaKey) && key === "f") return pageKeys.get("/");
  if (ctrlKey || metaKey || altKey || element("help", HTMLDialogElement).open) return undefined;
  if (target === app.searchField) {
    if (key !== "Escape" && key !== "Enter") return undefined;
    app.graph.viewport.focus();
    return key === "Escape" ? pageKeys.get(key) : () => {};
  }
  if (target instanceof HTMLSelectElement) return undefined;
  if (target instanceof HTMLTableRowElement && (key === "ArrowUp" || key === "ArrowDown")) {
    const row = key === "ArrowUp" ? target.previousElementSibling : target.nextElementSibling;
    return () => row instanceof HTMLElement && row.focus();
  }
  const inGraph = target === app.graph.viewport || target === document.body;
  return (inGraph ? graphKeys.get(key) : undefined) ?? pageKeys.get(key);
}

function connectKeyboard() {
  document.addEventListener("keydown", (event) => {
    const action = actionOf(event);
    if (!action) return;
    event.preventDefault();
    action();
  });
}

function connectControls() {
  const clicks = {
    "top-down": () => app.setInverted(false),
    inverted: () => app.setInverted(true),
    theme: () => app.setDark(!app.graph.palette.dark),
    "show-help": () => element("help", HTMLDialogElement).showModal(),
    reset: () => app.zoom(app.graph.root),
    "by-self": () => app.sortBy("self"),
    "by-total": () => app.sortBy("total"),
    "by-change": () => app.sortBy("change"),
  };
  for (const [id, action] of Object.entries(clicks)) {
    element(id, HTMLElement).addEventListener("click", action);
  }
  app.eventMenu.addEventListener("change", () => app.chooseEvent());
  element("thread", HTMLElement).addEventListener("change", () => app.chooseThreads());
  app.searchField.addEventListener("input", () => app.search());
  matchMedia("(prefers-color-scheme: dark)")
    .addEventListener("change", ({ matches }) => app.setDark(matches));
  // A click gives a row the focus, as the keyboard does.
  element("rows", HTMLElement).addEventListener("focusin", ({ target }) => {
    if (symbolOfRow(target) >= 0) app.select(symbolOfRow(target), null);
  });
}

function connectCanvas() {
  const graph = app.graph;
  /**
   * @param {Box | null} box
   * @param {MouseEvent} event
   */
  const hover = (box, event) => {
    if (box !== graph.hovered) graph.redraw();
    graph.hovered = box;
    graph.canvas.classList.toggle("pointing", box !== null);
    showTooltip(box, event);
  };
  graph.canvas.addEventListener("mousemove",
    (event) => hover(graph.boxAt(event.offsetX, event.offsetY), event));
  graph.canvas.addEventListener("mouseleave", (event) => hover(null, event));
  graph.canvas.addEventListener("click", (event) => {
    const box = graph.boxAt(event.offsetX, event.offsetY);
    if (!box) return;
    hover(null, event);
    app.select(box.symbol, box);
    app.zoom(box);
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
    panes.style.height = `${Math.max(0, Math.min(80, (100 * height) / innerHeight))}vh`;
  });
}

connectKeyboard();
connectControls();
connectCanvas();
connectDivider();
