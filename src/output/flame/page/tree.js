// The call tree, and the weights that the chosen samples give it.

/** Node 0 is the root. A parent always comes before its children. */
class CallTree {
  /**
   * @param {Int32Array} parent
   * @param {Int32Array} symbol
   */
  constructor(parent, symbol) {
    this.count = parent.length;
    this.parent = parent;
    this.symbol = symbol;
    this.firstChild = new Int32Array(this.count);
    this.nextSibling = new Int32Array(this.count);
    /** The symbol of the real function: its own, unless that is inlined. */
    this.host = symbol.slice();
    const isInlined = profile.symbols.map(({ kind }) => kind === "inline");
    for (let node = 1; node < this.count; node++) {
      this.nextSibling[node] = this.firstChild[parent[node]];
      this.firstChild[parent[node]] = node;
      if (isInlined[symbol[node]]) this.host[node] = this.host[parent[node]];
    }
    this.outermost = this.findOutermost();
  }

  /** @returns {Int32Array} For each node, the first of its function on the way from the root. */
  findOutermost() {
    const outermost = new Int32Array(this.count);
    const entered = new Int32Array(profile.symbols.length);
    const pending = [0];
    for (let step; (step = pending.pop()) !== undefined; ) {
      const symbol = mainSymbol[this.symbol[step < 0 ? ~step : step]];
      if (step < 0) {
        entered[symbol] = 0;
        continue;
      }
      if (!entered[symbol]) pending.push(~(entered[symbol] = step));
      outermost[step] = entered[symbol];
      for (let child = this.firstChild[step]; child; child = this.nextSibling[child]) {
        pending.push(child);
      }
    }
    return outermost;
  }

  /**
   * @param {Uint8Array} symbols 1 for each that counts.
   * @returns {Uint8Array} 1 for each node whose stack holds one of them.
   */
  stacksWith(symbols) {
    const covered = new Uint8Array(this.count);
    for (let node = 1; node < this.count; node++) {
      covered[node] = covered[this.parent[node]] | symbols[this.symbol[node]];
    }
    return covered;
  }
}

const callTree = (() => {
  const parent = new Int32Array(profile.nodeCount).fill(-1);
  const symbol = new Int32Array(profile.nodeCount).fill(ROOT_SYMBOL);
  const numbers = new Unpacker(profile.nodes);
  for (let node = 1; node < profile.nodeCount; node++) {
    parent[node] = node - numbers.next();
    symbol[node] = numbers.next();
  }
  return new CallTree(parent, symbol);
})();

/** A tree in which some nodes of another have become one. */
class MergedTree {
  /**
   * @param {CallTree} original
   * @param {(node: number) => number} joins The symbol of the caller that a node is to become one
   *   with, or -1.
   */
  constructor(original, joins) {
    const parents = [-1];
    const symbols = [ROOT_SYMBOL];
    /** For each node of the original, the one that it became. */
    this.nodeOf = new Int32Array(original.count);
    /** @type {Map<number, number>} */
    const children = new Map();
    for (let node = 1; node < original.count; node++) {
      const symbol = original.symbol[node];
      const parent = this.nodeOf[original.parent[node]];
      const caller = joins(node);
      let merged = caller < 0 ? -1 : parent;
      while (merged >= 0 && symbols[merged] !== caller) merged = parents[merged];
      const key = parent * profile.symbols.length + symbol;
      if (merged < 0 && !children.has(key)) {
        children.set(key, parents.push(parent) - 1);
        symbols.push(symbol);
      }
      this.nodeOf[node] = merged >= 0 ? merged : children.get(key) ?? 0;
    }
    this.tree = new CallTree(Int32Array.from(parents), Int32Array.from(symbols));
  }
}

/** A call to a function that is on the stack already goes back to that frame. */
const withoutRecursion = remembered((/** @type {CallTree} */ tree) =>
  new MergedTree(tree, (node) => {
    // Unnamed code of one object may be any number of functions.
    const isNamed = profile.symbols[tree.symbol[node]].kind !== "unknown";
    return isNamed && tree.outermost[node] !== node ? tree.symbol[node] : -1;
  }));

const withoutThreads = remembered((/** @type {CallTree} */ tree) =>
  new MergedTree(tree, (node) => (tree.parent[node] ? -1 : ROOT_SYMBOL)));

/** Samples, summed over a tree and for each function. */
class Weights {
  /**
   * @param {CallTree} tree
   * @param {Float64Array} self By node.
   * @param {Float64Array} selfSamples
   */
  constructor(tree, self, selfSamples) {
    this.tree = tree;
    this.self = self;
    this.selfSamples = selfSamples;
    this.total = self.slice();
    this.totalSamples = selfSamples.slice();
    /** By main symbol. As in `report`, code that is inlined counts for the real function. */
    this.symbolSelf = new Float64Array(profile.symbols.length);
    this.symbolInnermost = new Float64Array(profile.symbols.length);
    /** A function that recurses counts once in each stack. */
    this.symbolTotal = new Float64Array(profile.symbols.length);
    for (let node = tree.count - 1; node > 0; node--) {
      if (!this.total[node] && !this.totalSamples[node]) continue;
      const symbol = mainSymbol[tree.symbol[node]];
      this.total[tree.parent[node]] += this.total[node];
      this.totalSamples[tree.parent[node]] += this.totalSamples[node];
      this.symbolSelf[mainSymbol[tree.host[node]]] += self[node];
      this.symbolInnermost[symbol] += self[node];
      if (tree.outermost[node] === node) this.symbolTotal[symbol] += this.total[node];
    }
    this.whole = this.total[0] || 1;
  }

  /**
   * @param {number} symbol
   * @returns {{self: number, total: number}}
   */
  sharesOf(symbol) {
    const main = mainSymbol[symbol];
    return { self: this.symbolSelf[main] / this.whole, total: this.symbolTotal[main] / this.whole };
  }

  /**
   * @param {Uint8Array} symbols 1 for each that counts.
   * @returns {number} The share of the stacks that hold any of them.
   */
  shareWith(symbols) {
    const covered = this.tree.stacksWith(symbols);
    let sum = 0;
    for (let node = 1; node < covered.length; node++) sum += covered[node] * this.self[node];
    return sum / this.whole;
  }

  /**
   * @param {number} symbol Of an inlined function.
   * @returns {number[]} The real functions that hold it; first the one where it weighs most.
   */
  hostsOf(symbol) {
    const { tree } = this;
    /** @type {Map<number, number>} */
    const hosts = new Map();
    for (let node = 1; node < tree.count; node++) {
      if (tree.symbol[node] === symbol && this.total[node]) {
        addTo(hosts, tree.host[node], this.total[node]);
      }
    }
    return heaviestFirst(hosts);
  }

  /**
   * @param {MergedTree} merged Of this tree.
   * @returns {Weights}
   */
  over({ tree, nodeOf }) {
    const self = new Float64Array(tree.count);
    const samples = new Float64Array(tree.count);
    nodeOf.forEach((merged, node) => {
      self[merged] += this.self[node];
      samples[merged] += this.selfSamples[node];
    });
    return new Weights(tree, self, samples);
  }
}

/** The chosen samples, and those of another recording or time to compare them with. */
class Choice {
  /**
   * @param {ProfileEvent} event
   * @param {Weights} weights
   * @param {Weights | null} base
   */
  constructor(event, weights, base) {
    this.event = event;
    this.weights = weights;
    /** With nothing on one side, there are no shares to compare. */
    this.base = base?.total[0] && weights.total[0] ? base : null;
    this.lacksBase = base !== null && !this.base;
  }

  /**
   * @param {number} symbol
   * @returns {{self: number, total: number}} In points of share.
   */
  changeOf(symbol) {
    const now = this.weights.sharesOf(symbol);
    const before = this.base?.sharesOf(symbol) ?? now;
    return { self: 100 * (now.self - before.self), total: 100 * (now.total - before.total) };
  }

  /**
   * @param {number} symbol
   * @returns {boolean} Whether either side has it.
   */
  has(symbol) {
    const main = mainSymbol[symbol];
    return Boolean(this.weights.symbolTotal[main] || this.base?.symbolTotal[main]);
  }
}

/**
 * @template Key
 * @param {Map<Key, number>} sums
 * @param {Key} key
 * @param {number} more
 */
function addTo(sums, key, more) {
  sums.set(key, (sums.get(key) ?? 0) + more);
}

/**
 * @template Key
 * @param {Map<Key, number>} sums
 * @returns {Key[]}
 */
function heaviestFirst(sums) {
  return [...sums].sort((a, b) => b[1] - a[1]).map(([key]) => key);
}
