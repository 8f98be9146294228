// The instructions and source of the selected function.

/** Of a longer listing, this many lines around the hottest are shown. */
const SHOWN_LINE_LIMIT = 4000;

/**
 * @param {SourceLine} line
 * @param {string} place
 * @returns {HTMLElement}
 */
function originOf({ inlined }, place) {
  const within = inlined === undefined ? "" : `, inlined ${briefName(profile.texts[inlined])}`;
  return make("span", "origin", ` ${place}${within}`);
}

/**
 * A line whose text is not known gets no row: its place goes beside the next instruction.
 * @param {SourceLine} line
 * @returns {HTMLElement}
 */
function sourceRow(line) {
  const row = make("div", "source",
    make("span", "number", String(line.line)), " ", profile.texts[line.text],
    originOf(line, profile.texts[line.file]));
  row.hidden = !profile.texts[line.text];
  return row;
}

/**
 * @param {InstructionLine} line
 * @param {number | undefined} percent
 * @param {SourceLine | InstructionLine | undefined} before
 * @param {number} hottest The largest percentage in its listing.
 * @param {(index: number) => void} jumpTo
 * @returns {HTMLElement}
 */
function instructionRow({ address, text, jump }, percent, before, hottest, jumpTo) {
  const instruction = make("span", jump === undefined ? "" : "jump", profile.texts[text]);
  if (jump !== undefined) instruction.addEventListener("click", () => jumpTo(jump));
  const row = make("div", "instruction",
    make("span", "percent", percent === undefined ? "" : formatShare(percent / 100)), " ",
    make("span", "address", address), " ", instruction);
  if (before && "file" in before && !profile.texts[before.text]) {
    instruction.classList.add("column");
    row.append(originOf(before, `${profile.texts[before.file]}:${before.line}`));
  }
  if (percent) row.style.setProperty("--fill", Math.sqrt(percent / hottest).toFixed(3));
  return row;
}

/** @param {HTMLElement | undefined} row */
function scrollCodeTo(row) {
  const pane = element("code", HTMLElement);
  pane.scrollTo(0, row ? row.offsetTop - pane.clientHeight / 2 : 0);
}

/**
 * @param {Listing} listing
 * @returns {{parts: HTMLElement[], hottestRow: HTMLElement | undefined}}
 */
function listingView({ code: { lines, remark, warning }, samples, hits }) {
  const total = hits.reduce((sum, number, at) => sum + (at % 2) * number, 0);
  /** @type {Map<number, number>} */
  const shares = new Map();
  for (let at = 0; at < hits.length; at += 2) shares.set(hits[at], 100 * hits[at + 1] / total);
  const percents = lines.map((_, index) => shares.get(index) ?? 0);
  const hottest = percents.reduce((a, b) => Math.max(a, b), 0);
  const hottestIndex = percents.indexOf(hottest);
  const end = Math.min(hottestIndex + SHOWN_LINE_LIMIT / 2, lines.length);
  const first = Math.max(0, end - SHOWN_LINE_LIMIT);
  const table = make("div", "listing");
  /** @param {number} index */
  const jumpTo = (index) => {
    const row = rows[index - first];
    if (!row) return;
    table.querySelector(".landing")?.classList.remove("landing");
    row.classList.add("landing");
    scrollCodeTo(row);
  };
  const rows = lines.slice(first, first + SHOWN_LINE_LIMIT).map((line, at) =>
    "address" in line
      ? instructionRow(line, shares.get(first + at), lines[first + at - 1], hottest, jumpTo)
      : sourceRow(line));
  table.append(...rows);
  const remarks = [
    remark,
    lines.length && `Shares are of its own ${formatSamples(samples)}, in all threads`,
    rows.length < lines.length && "`perfatlas annotate` shows the lines left out here",
  ];
  const parts = [table, make("div", "remark", `${remarks.filter(Boolean).join(". ")}.`)];
  if (warning) parts.unshift(make("div", "problem", warning));
  return { parts, hottestRow: rows[hottestIndex - first] };
}

/**
 * @param {Weights} weights
 * @param {number} index Of a symbol that is not inlined.
 * @returns {string}
 */
function whyNoListing(weights, index) {
  const symbol = profile.symbols[index];
  if (symbol.function < 0 || symbol.kind === "unknown") return "Click a function to see its code.";
  if (!weights.symbolSelf[index]) return "Its samples are in the functions that it calls.";
  return "Its code is not in this page; `perfatlas annotate` shows it.";
}

/**
 * @param {Weights} weights
 * @param {number} selected
 * @param {number} host The same, unless that is inlined.
 */
function showCode(weights, selected, host) {
  const symbol = profile.symbols[host];
  const listings = weights.event.listings.filter(({ code }) => code.function === symbol.function);
  const views = listings.map(listingView);
  const pane = element("code", HTMLElement);
  pane.replaceChildren(...views.flatMap((view) => view.parts));
  if (!views.length) pane.append(make("div", "remark", whyNoListing(weights, host)));
  if (views.length && host !== selected) {
    const note = make("div", "facts", `Shown in ${briefName(symbol.name)}`);
    element("selected", HTMLElement).append(note);
  }
  scrollCodeTo(views[0]?.hottestRow);
}
