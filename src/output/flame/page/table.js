// The table of the hottest functions.

const TABLE_ROW_LIMIT = 200;

/**
 * @typedef {"self" | "total" | "change"} SortKey
 * @typedef {{symbol: number, self: number, total: number, change: number}} FunctionRow
 */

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

class FunctionTable {
  constructor() {
    this.body = element("rows", HTMLTableSectionElement);
    /** @type {number[]} All that match, in order; the first of them have rows. */
    this.symbols = [];
    /** @type {(symbol: number) => HTMLElement} */
    this.makeRow = () => make("tr", "");
  }

  /**
   * @param {Choice} choice
   * @param {Palette} palette
   * @param {Uint8Array | null} matches
   * @param {string} sort As in a View.
   */
  show(choice, palette, matches, sort) {
    /** @type {SortKey} */
    const key = sort === "self" || sort === "total" ? sort : choice.base ? "change" : "self";
    /** @type {FunctionRow[]} */
    const rows = [];
    let hottest = 0;
    profile.symbols.forEach(({ function: index }, symbol) => {
      if (index < 0 || mainSymbol[symbol] !== symbol || !choice.has(symbol)) return;
      if (matches && !matches[symbol]) return;
      const { self, total } = choice.weights.sharesOf(symbol);
      rows.push({ symbol, self, total, change: choice.base ? choice.changeOf(symbol).self : 0 });
      hottest = Math.max(hottest, self);
    });
    rows.sort((a, b) =>
      Math.abs(b[key]) - Math.abs(a[key]) || b.total - a.total || b.self - a.self);
    element("change-heading", HTMLElement).hidden = !choice.base;
    for (const each of ["self", "total", "change"]) setPressed(`by-${each}`, each === key);
    this.symbols = rows.map(({ symbol }) => symbol);
    this.makeRow = (symbol) => functionRow(symbol, choice, palette, hottest || 1);
    this.body.replaceChildren(...this.symbols.slice(0, TABLE_ROW_LIMIT).map(this.makeRow));
    element("functions", HTMLElement).scrollTop = 0;
  }

  /**
   * Makes its row the one that Tab stops at. A function past the limit gets one at the end.
   * @param {number} symbol
   * @param {boolean} takesFocus
   */
  mark(symbol, takesFocus) {
    const position = this.symbols.indexOf(mainSymbol[symbol]);
    this.body.rows[TABLE_ROW_LIMIT]?.remove();
    if (position >= TABLE_ROW_LIMIT) this.body.append(this.makeRow(this.symbols[position]));
    const marked = this.body.rows[Math.min(position, TABLE_ROW_LIMIT)];
    const stop = marked ?? this.body.rows[0];
    for (const row of this.body.rows) {
      row.setAttribute("aria-current", String(row === marked));
      row.tabIndex = row === stop ? 0 : -1;
    }
    if (takesFocus) stop?.focus({ preventScroll: true });
    const pane = element("functions", HTMLElement);
    if (marked) scrollWithin(pane, marked, this.body.offsetTop);
  }
}

/**
 * Unlike scrollIntoView(), it leaves a narrow page where it is.
 * @param {HTMLElement} pane
 * @param {HTMLElement} row
 * @param {number} covered How much of the pane's top a heading hides.
 */
function scrollWithin(pane, row, covered) {
  const top = row.getBoundingClientRect().top - pane.getBoundingClientRect().top;
  const below = top + row.offsetHeight - pane.clientHeight;
  pane.scrollTop += Math.min(top - covered, Math.max(below, 0));
}

/**
 * @param {number} symbol
 * @param {Choice} choice
 * @param {Palette} palette
 * @param {number} hottest The largest Self.
 * @returns {HTMLElement}
 */
function functionRow(symbol, choice, palette, hottest) {
  const { name, object, kind } = profile.symbols[symbol];
  const { self, total } = choice.weights.sharesOf(symbol);
  const isInlined = kind === "inline";
  const none = () => make("td", "figure faint", "–");
  const label = make("td", "", swatch(palette.fill(symbol)), briefName(name));
  if (isInlined) label.append(make("span", "faint", ` ${INLINED}`));
  const row = make("tr", "", isInlined ? none() : shareCell(self, self / hottest),
    shareCell(total, total), label, make("td", "object", object));
  if (choice.base) {
    const change = choice.changeOf(symbol).self;
    const direction = change > 0 ? "grew" : change < 0 ? "shrank" : "faint";
    row.prepend(isInlined ? none() : make("td", `figure ${direction}`, formatChange(change)));
  }
  row.title = name;
  row.dataset.symbol = String(symbol);
  return row;
}

/**
 * @param {EventTarget | null} target
 * @returns {number} The symbol of the row that holds it, or -1.
 */
function symbolOfRow(target) {
  const row = target instanceof Element ? target.closest("tr") : null;
  return Number(row?.dataset.symbol ?? -1);
}
