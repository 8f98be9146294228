// The state of the page, and what each action changes.

/**
 * A symbol matches if its name or object holds the text, or matches it as a regular expression.
 * Case counts only if the text has a capital.
 * @param {string} text
 * @returns {Uint8Array}
 */
function matchingSymbols(text) {
  const flags = text === text.toLowerCase() ? "i" : "";
  const patterns = [new RegExp(text.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&"), flags)];
  try {
    // As an expression, "[unknown]" would match nearly everything.
    if (!/^\[[^\]]*\]?$/.test(text)) patterns.push(new RegExp(text, flags));
  } catch {
    // It is plain text, such as "operator(".
  }
  /** @param {string} name */
  const isMatch = (name) => patterns.some((each) => each.test(name));
  return Uint8Array.from(profile.symbols, ({ name, object }, index) =>
    Number(index !== ROOT_SYMBOL && (isMatch(name) || (object !== "" && isMatch(object)))));
}

class App {
  constructor() {
    this.eventMenu = element("event", HTMLSelectElement);
    this.searchField = element("search", HTMLInputElement);
    this.inverted = false;
    this.selected = ROOT_SYMBOL;
    this.weights = new Weights(profile.events[0], () => true);
    this.graph = new Graph(rootBox(this.weights, false), new Palette(false, undefined));
    /** @type {SortKey} */
    this.sortKey = this.weights.event.changes ? "change" : "self";

    document.title = `${profile.title} – flame graph`;
    element("title", HTMLElement).textContent = profile.title;
    for (const event of profile.events) this.eventMenu.append(new Option(event.name));
    this.eventMenu.disabled = profile.events.length < 2;
    offerThreads(this.weights.event);
    this.setDark(matchMedia("(prefers-color-scheme: dark)").matches);
    this.showSamples();
  }

  chooseEvent() {
    offerThreads(profile.events[this.eventMenu.selectedIndex]);
    this.chooseThreads();
  }

  chooseThreads() {
    this.weights = new Weights(profile.events[this.eventMenu.selectedIndex], threadFilter());
    this.setDark(this.graph.palette.dark);
    this.showSamples();
  }

  showSamples() {
    element("totals", HTMLElement).textContent = formatSamples(this.weights.totalSamples[0]);
    this.setInverted(this.inverted);
    this.search();
    this.select(this.firstToShow(), null);
    this.graph.markedSymbol = -1;
  }

  /** @returns {number} The symbol of the first row, or of an early one whose code is here. */
  firstToShow() {
    const rows = [...element("rows", HTMLElement).children].slice(0, 5);
    const early = rows.map(symbolOfRow).filter((symbol) => symbol >= 0);
    const withCode = early.find((symbol) => this.weights.event.listings.some(
      ({ code }) => code.lines.length && code.function === profile.symbols[symbol].function));
    return withCode ?? early[0] ?? ROOT_SYMBOL;
  }

  /** @param {boolean} dark */
  setDark(dark) {
    document.documentElement.classList.toggle("dark", dark);
    this.graph.palette = new Palette(dark, this.weights.event.changes);
    this.graph.redraw();
    showLegend(this.weights, this.graph.palette);
    this.sortBy(this.sortKey);
  }

  /** @param {boolean} inverted */
  setInverted(inverted) {
    this.inverted = inverted;
    element("inverted", HTMLElement).setAttribute("aria-pressed", String(inverted));
    element("top-down", HTMLElement).setAttribute("aria-pressed", String(!inverted));
    this.graph.show(rootBox(this.weights, inverted));
    this.noteZoom();
  }

  search() {
    const text = this.searchField.value.trim();
    const matches = text ? matchingSymbols(text) : null;
    const share = matches ? this.weights.shareWith(matches) : 0;
    const outcome = share ? `${formatShare(share)} matched` : "no match";
    element("matched", HTMLOutputElement).value = matches ? outcome : "";
    this.graph.matches = matches;
    this.graph.redraw();
    this.sortBy(this.sortKey);
  }

  /** @param {SortKey} key */
  sortBy(key) {
    this.sortKey = key;
    const usable = key === "change" && !this.weights.event.changes ? "self" : key;
    showTable(this.weights, this.graph.palette, this.graph.matches, usable);
    markTableRow(this.selected);
  }

  /**
   * @param {number} symbol
   * @param {Box | null} box Without one, every box of the symbol is marked.
   */
  select(symbol, box) {
    this.selected = this.graph.markedSymbol = symbol;
    this.graph.cursor = box;
    this.graph.redraw();
    markTableRow(symbol);
    element("selected", HTMLElement).replaceChildren(...describeSymbol(symbol, this.weights, box));
    let host = symbol;
    if (profile.symbols[symbol].kind === "inline") {
      host = box && !this.inverted ? realSymbolAt(box.node) : this.weights.hostOf(symbol);
    }
    showCode(this.weights, symbol, host);
  }

  /** @param {Box} box */
  zoom(box) {
    this.graph.zoomTo(box);
    this.noteZoom();
  }

  noteZoom() {
    element("reset", HTMLElement).hidden = this.graph.zoomed === this.graph.root;
  }

  /** @param {(box: Box) => Box | null | undefined} step */
  moveCursor(step) {
    const box = this.graph.cursor ? step(this.graph.cursor) : this.graph.zoomed;
    if (!box) return;
    this.select(box.symbol, box);
    this.graph.reveal(box);
    this.noteZoom();
  }

  /** Clears the search, or else the zoom. */
  stepBack() {
    if (this.searchField.value) {
      this.searchField.value = "";
      this.search();
    } else {
      this.zoom(this.graph.root);
    }
  }
}
