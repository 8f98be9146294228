// Shows a view, and says how each action changes it. Nothing on the page is set in another way.

/** How wide, in pixels, a box is made when a search or the table leads to it. */
const FOUND_BOX_WIDTH = 120;
const THIN_THREAD = 0.05;

/**
 * @param {View} view
 * @returns {Choice}
 */
function choiceOf(view) {
  const event = profile.events[parseIndex(view.event, profile.events.length)] ??
    profile.events[FIRST_EVENT];
  const cells = unpackedCells(event.cells);
  const isChosen = threadFilter(view.threads);
  const against = parseSlices(view.against);
  const base = against ? cells.weigh(isChosen, against)
    : event.baseCells && unpackedCells(event.baseCells).weigh(baseThreadFilter(view.threads), null);
  return new Choice(event, cells.weigh(isChosen, parseSlices(view.time)), base ?? null);
}

class App {
  constructor() {
    this.address = new Address();
    this.view = this.address.read();
    this.dark = matchMedia("(prefers-color-scheme: dark)").matches;
    this.choice = choiceOf(this.view);
    const [widest] = topDownRoot(choiceOf(DEFAULT_VIEW).weights).children;
    /** As in a large pool whose threads each have a name: their boxes would hide all else. */
    this.hasOnlyThinThreads = widest?.weight < THIN_THREAD * widest?.weights.whole;
    /** What the graphs draw: the weights of the choice, perhaps without threads or recursion. */
    this.drawn = this.choice.weights;
    this.palette = new Palette(this.dark, this.choice);
    /** @type {Uint8Array | null} */
    this.matches = null;
    this.selected = ROOT_SYMBOL;
    this.graph = new Graph("graph", false, topDownRoot(this.drawn), this.palette);
    this.callers = new Graph("callers", true, topDownRoot(this.drawn), this.palette);
    this.table = new FunctionTable();
    this.code = new CodePane();
    this.timeline = new Timeline();

    document.title = `${profile.title} – flame graph`;
    element("title", HTMLElement).textContent = profile.title;
    const menu = element("event", HTMLSelectElement);
    for (const event of profile.events) menu.append(new Option(event.name));
    menu.disabled = profile.events.length < 2;
    this.render(null);
  }

  /**
   * @param {Partial<View>} changes
   * @param {boolean} [isStep] Whether Back undoes them.
   */
  change(changes, isStep = false) {
    const before = this.view;
    const view = { ...before, ...changes };
    if (VIEW_KEYS.every((key) => view[key] === before[key])) return;
    this.view = view;
    this.address.write(view, isStep);
    this.render(before);
  }

  followAddress() {
    const before = this.view;
    this.view = this.address.read();
    this.render(before);
  }

  /** @param {boolean} dark */
  setDark(dark) {
    this.dark = dark;
    this.render(this.view, true);
  }

  /**
   * Does only what the difference calls for.
   * @param {View | null} before
   * @param {boolean} [isNewTheme]
   */
  render(before, isNewTheme = false) {
    const { view } = this;
    /** @param {(keyof View)[]} keys */
    const differs = (...keys) => !before || keys.some((key) => before[key] !== view[key]);
    const isNewChoice = differs("event", "threads", "time", "against");
    const isNewSearch = differs("search", "regex");
    const isInTable = this.table.body.contains(document.activeElement);
    hideTooltip();
    if (isNewChoice && before) this.choice = choiceOf(view);
    const cells = unpackedCells(this.choice.event.cells);
    if (differs("event", "threads")) offerThreads(cells, view.threads);
    if (isNewChoice || isNewTheme) {
      document.documentElement.classList.toggle("dark", this.dark);
      this.palette = new Palette(this.dark, this.choice);
      showLegend(this.choice, this.palette);
    }
    if (isNewSearch) {
      this.matches = view.search.trim() ? matchingSymbols(view.search.trim(), !!view.regex) : null;
    }
    if (isNewChoice || isNewSearch) this.showMatched();
    this.showControls();
    if (isNewSearch || isNewTheme || differs("event", "threads")) {
      this.timeline.showActivity(cells, threadFilter(view.threads), this.matches);
    }
    this.timeline.showRanges(view);
    if (isNewChoice || isNewSearch || isNewTheme || differs("sort")) {
      this.table.show(this.choice, this.palette, this.matches, view.sort);
    }
    if (isNewChoice || differs("collapse", "merge")) {
      this.drawn = this.choice.weights;
      if (this.mergesThreads) this.drawn = this.drawn.over(withoutThreads(this.drawn.tree));
      if (view.collapse) this.drawn = this.drawn.over(withoutRecursion(this.drawn.tree));
    }
    const isNewGraph = isNewChoice || differs("collapse", "merge", "direction", "around");
    this.showGraphs(isNewGraph);
    this.showSelection(isNewGraph || differs("box", "code"), isInTable);
    const { cursor } = this;
    // A zoom to the box has scrolled already.
    const isZoomed = differs("zoom", "callers") && cursor?.box === cursor?.graph.zoomed;
    if (differs("box") && !isZoomed) cursor?.graph.scrollTo(cursor.box);
  }

  showControls() {
    const { view, choice } = this;
    const { total, totalSamples } = choice.weights;
    element("totals", HTMLElement).textContent =
      choice.event.cells.hasStretches ? formatDuration(total[0]) : formatSamples(totalSamples[0]);
    element("event", HTMLSelectElement).selectedIndex = profile.events.indexOf(choice.event);
    const field = element("search", HTMLInputElement);
    if (field.value !== view.search) field.value = view.search;
    setPressed("top-down", !this.isInverted && !this.isAroundFunction);
    setPressed("inverted", this.isInverted);
    setPressed("calls", this.isAroundFunction);
    setPressed("collapse", !!view.collapse);
    setPressed("merge", this.mergesThreads);
    setPressed("regex", !!view.regex);
  }

  showMatched() {
    const { matches, choice, view } = this;
    const share = matches ? choice.weights.shareWith(matches) : 0;
    let outcome = matches ? "no match" : "bad expression";
    if (share) outcome = `${formatShare(share)} matched`;
    else if (matches && choice.base?.shareWith(matches)) outcome = "gone";
    element("matched", HTMLOutputElement).value = view.search.trim() ? outcome : "";
  }

  get mergesThreads() {
    return this.view.merge ? this.view.merge === "1" : this.hasOnlyThinThreads;
  }

  get isInverted() {
    return this.view.direction === "inverted";
  }

  get isAroundFunction() {
    return this.view.direction === "calls" && parseIndex(this.view.around, ROOT_SYMBOL) >= 0;
  }

  /** @param {boolean} isNew Whether the boxes must be made anew. */
  showGraphs(isNew) {
    const { graph, callers, drawn, view } = this;
    callers.viewport.hidden = !this.isAroundFunction;
    let [root, callersRoot] = [graph.root, callers.root];
    if (isNew && this.isAroundFunction) {
      [root, callersRoot] = [false, true].map((up) => functionRoot(drawn, Number(view.around), up));
    } else if (isNew) {
      root = this.isInverted ? invertedRoot(drawn) : topDownRoot(drawn);
      callersRoot = new Box(drawn, null, ROOT_SYMBOL, null);
    }
    graph.show(root, root.follow(view.zoom));
    callers.show(callersRoot, callersRoot.follow(view.callers));
    for (const each of [graph, callers]) {
      const path = view.box.startsWith(each.growsUp ? "u" : "d") ? view.box.slice(1) : null;
      const box = path === null ? null : each.root.follow(path);
      Object.assign(each, { palette: this.palette, matches: this.matches });
      each.cursor = box?.weight && box.path === path ? box : null;
      each.redraw();
    }
    element("reset", HTMLElement).hidden = !graph.zoomed.parent && !callers.zoomed.parent;
  }

  /** @returns {{graph: Graph, box: Box} | null} */
  get cursor() {
    for (const graph of [this.graph, this.callers]) {
      if (graph.cursor) return { graph, box: graph.cursor };
    }
    return null;
  }

  /**
   * @param {boolean} isStale Whether to describe it anew, even if it is the same function.
   * @param {boolean} isInTable Whether the table had the focus.
   */
  showSelection(isStale, isInTable) {
    const box = this.cursor?.box ?? null;
    const chosen = box?.symbol ?? parseIndex(this.view.symbol, ROOT_SYMBOL);
    const isThere = box !== null || (chosen >= 0 && this.choice.has(chosen));
    const symbol = isThere ? chosen : this.firstToShow();
    this.graph.markedSymbol = this.callers.markedSymbol = isThere && !box ? mainSymbol[symbol] : -1;
    this.table.mark(symbol, isInTable);
    if (symbol === this.selected && !isStale) return;
    this.selected = symbol;
    element("selected", HTMLElement).replaceChildren(...describeSymbol(symbol, this.choice, box));
    this.code.show(this.choice, symbol, box, this.view.code === "source");
  }

  /** @returns {number} The symbol of the first row, or of an early one whose code is here. */
  firstToShow() {
    const early = this.table.symbols.slice(0, 5);
    const withCode = early.find((symbol) =>
      listingsOfSymbol(this.choice.event, symbol).some(({ code }) => code.lines.length));
    return withCode ?? early[0] ?? ROOT_SYMBOL;
  }

  /**
   * @param {Graph} graph
   * @param {Box} box
   * @param {Box} zoom
   * @param {boolean} isStep
   */
  selectBox(graph, box, zoom, isStep) {
    this.change({
      symbol: String(box.symbol),
      box: (graph.growsUp ? "u" : "d") + box.path,
      [graph.growsUp ? "callers" : "zoom"]: zoom.path,
    }, isStep && zoom !== graph.zoomed);
  }

  /**
   * Among callers and callees, the graphs follow the table.
   * @param {number | undefined} symbol
   */
  selectFunction(symbol) {
    if (symbol === undefined || symbol < 0) return;
    const around = this.isAroundFunction ? { around: String(symbol), zoom: "", callers: "" } : {};
    this.change({ symbol: String(symbol), box: "", ...around });
  }

  /** @param {string} direction As in a View. */
  turn(direction) {
    const symbol = this.selected === ROOT_SYMBOL ? this.firstToShow() : this.selected;
    const around = direction === "calls" ? String(symbol) : "";
    if (direction === this.view.direction && around === this.view.around) return;
    const selected = around || this.view.symbol;
    this.change({ direction, around, symbol: selected, zoom: "", callers: "", box: "" }, true);
  }

  /**
   * @param {Uint8Array} symbols
   * @param {number} step 1 for the next widest of their boxes, or -1.
   */
  visit(symbols, step) {
    const paths = pathsOfMatches(this.drawn, symbols, this.isInverted);
    const path = itemAfter(paths, this.graph.cursor?.path, step);
    if (path === undefined) return;
    const box = this.graph.root.follow(path);
    const width = Math.min(FOUND_BOX_WIDTH, this.graph.width / 4);
    this.selectBox(this.graph, box, this.graph.zoomFor(box, width), true);
  }

  /** @param {number} step */
  visitMatch(step) {
    if (!this.matches) return;
    if (!this.isAroundFunction) this.visit(this.matches, step);
    else this.selectFunction(itemAfter(this.table.symbols, Number(this.view.around), step));
  }

  /** @param {number} step */
  visitSelected(step) {
    if (this.isAroundFunction) this.graph.viewport.focus();
    else this.visit(symbolsLike(this.selected), step);
  }

  /**
   * Without a cursor, the first key goes to a box of the selected function.
   * @param {number} down
   * @param {number} right
   */
  moveCursor(down, right) {
    if (!this.cursor) {
      if (this.graph.markedSymbol >= 0 && !this.isAroundFunction) this.visitSelected(1);
      if (!this.cursor) this.selectBox(this.graph, this.graph.zoomed, this.graph.zoomed, false);
      return;
    }
    let { graph, box } = this.cursor;
    if (down < 0 && !box.parent && this.isAroundFunction) {
      [graph, box] = [this.callers, this.callers.root];
    }
    const siblings = box.parent?.children ?? [];
    const upOrDown = down > 0 !== graph.growsUp ? box.children[0] : box.parent;
    let next = right ? siblings[siblings.indexOf(box) + right] : upOrDown;
    if (next === this.callers.root) [graph, next] = [this.graph, this.graph.root];
    if (!next) return;
    this.selectBox(graph, next, graph.zoomFor(next, 3), false);
    graph.viewport.focus({ preventScroll: true });
  }

  resetZoom() {
    this.change({ zoom: "", callers: "" }, true);
  }

  /** Clears the search, or else the zoom, or else the times. */
  stepBack() {
    if (this.view.search) this.change({ search: "" });
    else if (this.view.zoom || this.view.callers) this.resetZoom();
    else this.change({ time: "", against: "", span: "" }, true);
  }
}
