// The boxes that weights make: top down, inverted, or around one function.

/**
 * @typedef {object} Stacks What the boxes of callers divide among them.
 * @property {Float64Array} weight By node.
 * @property {Float64Array} samples
 */

/** A rectangle of the graph. Its children are made when they are first needed. */
class Box {
  /**
   * @param {Weights} weights
   * @param {Box | null} parent
   * @param {number} symbol
   * @param {Stacks | null} stacks With these, its children are its callers.
   */
  constructor(weights, parent, symbol, stacks) {
    this.weights = weights;
    this.parent = parent;
    this.symbol = symbol;
    this.stacks = stacks;
    /** @type {number} */
    this.depth = parent ? parent.depth + 1 : 0;
    this.start = 0;
    this.weight = 0;
    this.samples = 0;
    /**
     * Two for each node that it stands for: where its weight comes from, and the node itself.
     * @type {number[]}
     */
    this.nodes = [];
    /** @type {Box[] | null} */
    this.madeChildren = null;
  }

  /**
   * @param {number} origin
   * @param {number} node
   */
  add(origin, node) {
    this.nodes.push(origin, node);
    this.weight += (this.stacks?.weight ?? this.weights.total)[origin];
    this.samples += (this.stacks?.samples ?? this.weights.totalSamples)[origin];
  }

  /** @returns {Box[]} The widest first. */
  get children() {
    if (this.madeChildren) return this.madeChildren;
    const children = this.makeChildren().sort((a, b) => b.weight - a.weight || a.symbol - b.symbol);
    let start = this.start;
    for (const child of children) {
      child.start = start;
      start += child.weight;
    }
    return (this.madeChildren = children);
  }

  /** @returns {Box[]} */
  makeChildren() {
    const { tree, total } = this.weights;
    /** @type {Map<number, Box>} */
    const children = new Map();
    /** @type {(origin: number, node: number) => void} */
    const add = (origin, node) => {
      let child = children.get(tree.symbol[node]);
      if (!child) {
        child = new Box(this.weights, this, tree.symbol[node], this.stacks);
        children.set(child.symbol, child);
      }
      child.add(origin, node);
    };
    for (let at = 0; at < this.nodes.length; at += 2) {
      const [origin, node] = [this.nodes[at], this.nodes[at + 1]];
      if (this.stacks) {
        const next = node ? tree.parent[node] : origin;
        if (next) add(origin, next);
        continue;
      }
      for (let child = tree.firstChild[node]; child; child = tree.nextSibling[child]) {
        if (total[child]) add(child, child);
      }
    }
    return [...children.values()];
  }

  /** @returns {string} The symbols that lead to it from its root, for the page's address. */
  get path() {
    const symbols = [];
    for (let box = /** @type {Box} */ (this); box.parent; box = box.parent) {
      symbols.push(box.symbol);
    }
    return symbols.reverse().join(".");
  }

  /**
   * @param {string} path
   * @returns {Box} The last on that path that is there.
   */
  follow(path) {
    let box = /** @type {Box} */ (this);
    for (const symbol of path.split(".")) {
      const next = box.children.find((child) => String(child.symbol) === symbol);
      if (!next) break;
      box = next;
    }
    return box;
  }
}

/**
 * @param {Weights} weights
 * @returns {Box}
 */
function topDownRoot(weights) {
  const root = new Box(weights, null, ROOT_SYMBOL, null);
  root.add(0, 0);
  return root;
}

/**
 * @param {Weights} weights
 * @returns {Box}
 */
function invertedRoot(weights) {
  const stacks = { weight: weights.self, samples: weights.selfSamples };
  const root = new Box(weights, null, ROOT_SYMBOL, stacks);
  weights.self.forEach((weight, node) => weight && root.add(node, 0));
  return root;
}

/**
 * Only the outermost call of a function that recurses counts, so no sample counts twice.
 * @param {Weights} weights
 * @param {number} symbol
 * @param {boolean} ofCallers Or else, of callees.
 * @returns {Box}
 */
function functionRoot(weights, symbol, ofCallers) {
  const { tree, total, totalSamples } = weights;
  const stacks = ofCallers ? { weight: total, samples: totalSamples } : null;
  const root = new Box(weights, null, symbol, stacks);
  for (let node = 1; node < tree.count; node++) {
    const isSame = mainSymbol[tree.symbol[node]] === mainSymbol[symbol];
    if (isSame && total[node] && tree.outermost[node] === node) root.add(node, node);
  }
  return root;
}
