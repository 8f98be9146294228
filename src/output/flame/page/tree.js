// The weights of the chosen samples, and the boxes that they make in either direction.

/** The samples of one event and some threads, summed over the call tree. */
class Weights {
  /**
   * @param {ProfileEvent} event
   * @param {(thread: number) => boolean} isChosen
   */
  constructor(event, isChosen) {
    this.event = event;
    this.self = new Float64Array(nodeCount);
    this.selfSamples = new Float64Array(nodeCount);
    const rows = event.rows;
    const hasPeriods = rows.some((value, index) => index % 4 === 3 && value > 0);
    for (let at = 0; at < rows.length; at += 4) {
      if (!isChosen(rows[at + 1])) continue;
      this.selfSamples[rows[at]] += rows[at + 2];
      this.self[rows[at]] += rows[at + (hasPeriods ? 3 : 2)];
    }
    this.total = this.self.slice();
    this.totalSamples = this.selfSamples.slice();
    for (let node = nodeCount - 1; node > 0; node--) {
      this.total[nodeParent[node]] += this.total[node];
      this.totalSamples[nodeParent[node]] += this.totalSamples[node];
    }
    this.whole = this.total[0] || 1;
    this.symbolSelf = new Float64Array(profile.symbols.length);
    this.symbolTotal = new Float64Array(profile.symbols.length);
    this.sumSymbols();
  }

  /** A function that recurses counts once in each stack. */
  sumSymbols() {
    const depthIn = new Int32Array(profile.symbols.length);
    const pending = [0];
    for (let step; (step = pending.pop()) !== undefined; ) {
      if (step < 0) {
        depthIn[nodeSymbol[~step]]--;
        continue;
      }
      const symbol = nodeSymbol[step];
      this.symbolSelf[symbol] += this.self[step];
      if (depthIn[symbol]++ === 0) this.symbolTotal[symbol] += this.total[step];
      pending.push(~step);
      for (let child = firstChild[step]; child; child = nextSibling[child]) {
        if (this.total[child]) pending.push(child);
      }
    }
  }

  /**
   * The share of the stacks that hold any of these symbols.
   * @param {Uint8Array} symbols 1 for each that counts.
   * @returns {number}
   */
  shareWith(symbols) {
    const covered = new Uint8Array(nodeCount);
    let sum = 0;
    for (let node = 1; node < nodeCount; node++) {
      covered[node] = covered[nodeParent[node]] | symbols[nodeSymbol[node]];
      if (covered[node]) sum += this.self[node];
    }
    return sum / this.whole;
  }

  /**
   * The real function that holds most of an inlined one.
   * @param {number} symbol
   * @returns {number}
   */
  hostOf(symbol) {
    let best = -1;
    for (let node = 1; node < nodeCount; node++) {
      if (nodeSymbol[node] !== symbol) continue;
      if (best < 0 || this.total[node] > this.total[best]) best = node;
    }
    return best < 0 ? symbol : realSymbolAt(best);
  }
}

/**
 * @param {number} node
 * @returns {number}
 */
function realSymbolAt(node) {
  while (profile.symbols[nodeSymbol[node]].kind === "inline") node = nodeParent[node];
  return nodeSymbol[node];
}

/** A rectangle of the graph. Its children are made when they are first needed. */
class Box {
  /**
   * @param {Weights} weights
   * @param {Box | null} parent
   * @param {number} symbol
   */
  constructor(weights, parent, symbol) {
    this.weights = weights;
    this.parent = parent;
    this.symbol = symbol;
    /** @type {number} */
    this.depth = parent ? parent.depth + 1 : 0;
    this.start = 0;
    this.weight = 0;
    this.samples = 0;
    /** One of the nodes that it stands for. */
    this.node = 0;
    /**
     * Only in the inverted view: for each stack through it, the node where the stack ends and the
     * node that comes next.
     * @type {number[] | null}
     */
    this.stacks = null;
    /** @type {Box[] | null} */
    this.madeChildren = null;
  }

  /** @returns {Box[]} The widest first. */
  get children() {
    if (this.madeChildren) return this.madeChildren;
    const children = this.stacks ? this.makeCallers(this.stacks) : this.makeCallees();
    children.sort((a, b) => b.weight - a.weight || a.symbol - b.symbol);
    let start = this.start;
    for (const child of children) {
      child.start = start;
      start += child.weight;
    }
    return (this.madeChildren = children);
  }

  /** @returns {Box[]} */
  makeCallees() {
    const callees = [];
    for (let node = firstChild[this.node]; node; node = nextSibling[node]) {
      if (!this.weights.total[node]) continue;
      const callee = new Box(this.weights, this, nodeSymbol[node]);
      callee.node = node;
      callee.weight = this.weights.total[node];
      callee.samples = this.weights.totalSamples[node];
      callees.push(callee);
    }
    return callees;
  }

  /**
   * @param {number[]} stacks
   * @returns {Box[]}
   */
  makeCallers(stacks) {
    /** @type {Map<number, Box>} */
    const callers = new Map();
    for (let at = 0; at < stacks.length; at += 2) {
      const end = stacks[at];
      const node = stacks[at + 1];
      if (!node) continue;
      let caller = callers.get(nodeSymbol[node]);
      if (!caller) {
        caller = new Box(this.weights, this, nodeSymbol[node]);
        caller.node = node;
        callers.set(caller.symbol, caller);
      }
      caller.weight += this.weights.self[end];
      caller.samples += this.weights.selfSamples[end];
      (caller.stacks ??= []).push(end, nodeParent[node]);
    }
    this.stacks = null;
    return [...callers.values()];
  }
}

/**
 * @param {Weights} weights
 * @param {boolean} inverted
 * @returns {Box}
 */
function rootBox(weights, inverted) {
  const root = new Box(weights, null, ROOT_SYMBOL);
  root.weight = weights.whole;
  root.samples = weights.totalSamples[0];
  if (inverted) {
    root.stacks = [];
    for (let node = 1; node < nodeCount; node++) {
      if (weights.self[node]) root.stacks.push(node, node);
    }
  }
  return root;
}
