// What a search matches, and the boxes that Enter goes to.

const VISITED_MATCH_LIMIT = 500;

/**
 * Names count also as the table shows them. Case counts only if the text has a capital.
 * @param {string} text
 * @param {boolean} isExpression
 * @returns {Uint8Array | null} 1 for each symbol that matches; null for a bad expression.
 */
function matchingSymbols(text, isExpression) {
  const source = isExpression ? text : text.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&");
  let pattern;
  try {
    pattern = new RegExp(source, text === text.toLowerCase() ? "i" : "");
  } catch {
    return null;
  }
  const matches = new Uint8Array(profile.symbols.length);
  for (let index = 0; index < ROOT_SYMBOL; index++) {
    const { name, object, kind } = profile.symbols[index];
    const names = text.includes("…") ? [name, withoutTemplateArguments(name)] : [name];
    if (kind === "inline" && text.includes(INLINED)) {
      names.push(...names.map((each) => `${each} ${INLINED}`));
    }
    if (object) names.push(object);
    for (const each of names) matches[index] |= Number(pattern.test(each));
  }
  return matches;
}

/**
 * @param {number} symbol
 * @returns {Uint8Array} 1 for each symbol of its function.
 */
function symbolsLike(symbol) {
  return Uint8Array.from(mainSymbol, (main) => Number(main === mainSymbol[symbol]));
}

/**
 * The boxes that match and lie under no other match, the widest first.
 * @param {Weights} weights
 * @param {Uint8Array} matches
 * @param {boolean} inverted
 * @returns {string[]} Their paths.
 */
function pathsOfMatches({ tree, self, total }, matches, inverted) {
  const covered = tree.stacksWith(matches);
  const amounts = inverted ? self : total;
  const starts = [];
  for (let node = 1; node < tree.count; node++) {
    if (covered[node] && amounts[node] && (inverted || !covered[tree.parent[node]])) {
      starts.push(node);
    }
  }
  /** @type {Map<string, number>} */
  const paths = new Map();
  starts.sort((a, b) => amounts[b] - amounts[a]);
  for (const start of starts.slice(0, VISITED_MATCH_LIMIT)) {
    const symbols = [];
    for (let node = start; node; node = tree.parent[node]) {
      symbols.push(tree.symbol[node]);
      if (inverted && matches[tree.symbol[node]]) break;
    }
    addTo(paths, (inverted ? symbols : symbols.reverse()).join("."), amounts[start]);
  }
  return heaviestFirst(paths);
}

/**
 * @template T
 * @param {T[]} items
 * @param {T} current
 * @param {number} step 1 or -1.
 * @returns {T | undefined} It wraps around, and starts at an end if `current` is none of them.
 */
function itemAfter(items, current, step) {
  const at = items.indexOf(current);
  return items[(at < 0 && step < 0 ? items.length - 1 : at + step + items.length) % items.length];
}
