// The table of the hottest functions.

const TABLE_ROW_LIMIT = 200;

/**
 * @typedef {"self" | "total" | "change"} SortKey
 *
 * @typedef {object} FunctionRow
 * @property {number} symbol -1 for a function that only the base has.
 * @property {string} name
 * @property {string} object
 * @property {number} self
 * @property {number} total
 * @property {number} change
 */

/**
 * @param {Weights} weights
 * @param {Uint8Array | null} matches
 * @returns {FunctionRow[]}
 */
function functionRows(weights, matches) {
  const changes = weights.event.changes;
  /** @type {FunctionRow[]} */
  const rows = [];
  profile.symbols.forEach(({ name, object, function: index }, symbol) => {
    if (index < 0 || !weights.symbolTotal[symbol] || (matches && !matches[symbol])) return;
    const self = weights.symbolSelf[symbol] / weights.whole;
    const total = weights.symbolTotal[symbol] / weights.whole;
    rows.push({ symbol, name, object, self, total, change: changes?.[index].self ?? 0 });
  });
  for (const { name, object = "", self } of matches ? [] : changes ?? []) {
    if (name === undefined) continue;
    rows.push({ symbol: -1, name, object, self: 0, total: 0, change: self });
  }
  return rows;
}

/**
 * @param {number} share
 * @param {number} fill How much of the cell the bar takes.
 * @returns {HTMLElement}
 */
function shareCell(share, fill) {
  const cell = make("td", "figure meter", formatShare(share));
  cell.style.setProperty("--fill", fill.toFixed(3));
  return cell;
}

/**
 * @param {Weights} weights
 * @param {Palette} palette
 * @param {Uint8Array | null} matches
 * @param {SortKey} key
 */
function showTable(weights, palette, matches, key) {
  const rows = functionRows(weights, matches)
    .sort((a, b) => Math.abs(b[key]) - Math.abs(a[key]) || b.total - a.total)
    .slice(0, TABLE_ROW_LIMIT);
  const hottest = Math.max(...rows.map((row) => row.self)) || 1;
  element("change-heading", HTMLElement).hidden = !palette.changes;
  for (const each of ["self", "total", "change"]) {
    element(`by-${each}`, HTMLElement).setAttribute("aria-pressed", String(each === key));
  }
  element("rows", HTMLElement).replaceChildren(...rows.map((row, position) => {
    const line = make("tr", "",
      shareCell(row.self, row.self / hottest), shareCell(row.total, row.total),
      make("td", "", swatch(palette.fills[row.symbol] ?? "none"), briefName(row.name)),
      make("td", "object", row.object));
    if (palette.changes) {
      const direction = row.change > 0 ? "grew" : "shrank";
      line.prepend(make("td", `figure ${direction}`, formatChange(row.change)));
    }
    line.title = row.name;
    line.tabIndex = position ? -1 : 0;
    line.dataset.symbol = String(row.symbol);
    return line;
  }));
}

/**
 * @param {EventTarget | null | undefined} target
 * @returns {number} The symbol of the row that holds it, or -1.
 */
function symbolOfRow(target) {
  const row = target instanceof Element ? target.closest("tr") : null;
  return Number(row?.dataset.symbol ?? -1);
}

/** @param {number} symbol */
function markTableRow(symbol) {
  for (const row of element("rows", HTMLTableSectionElement).rows) {
    row.setAttribute("aria-current", String(symbol >= 0 && symbolOfRow(row) === symbol));
  }
}
