// The pane with the code of the selected function, and its cursor.

/**
 * @param {ProfileEvent} event
 * @param {number} symbol
 * @returns {Listing[]} More than one if functions share a name.
 */
function listingsOfSymbol(event, symbol) {
  return listingsOf(event).filter(({ code }) => code.function === profile.symbols[symbol].function);
}

/**
 * @param {Choice} choice
 * @param {number} symbol
 * @param {Box | null} box
 * @returns {number} The real function whose code to show for it.
 */
function hostToShow({ event, weights }, symbol, box) {
  if (profile.symbols[symbol].kind !== "inline") return symbol;
  const hosts = weights.hostsOf(symbol);
  if (box?.parent) hosts.unshift(box.weights.tree.host[box.nodes[1]]);
  return hosts.find((host) => listingsOfSymbol(event, host).length) ?? hosts[0] ?? symbol;
}

/**
 * @param {Choice} choice
 * @param {number} host
 * @returns {string}
 */
function whyNoListing({ weights }, host) {
  const { kind, function: index } = profile.symbols[host];
  const { self, total } = weights.sharesOf(host);
  if (index < 0 || kind === "unknown") return "Click a function to see its code.";
  if (!total) return "It has none of these samples.";
  if (!self) return "Its samples are in the functions that it calls.";
  return "Its code is not in this page; `perfatlas annotate` shows it.";
}

class CodePane {
  constructor() {
    this.pane = element("code", HTMLElement);
    /** @type {CodeRow[]} */
    this.rows = [];
    /** @type {CodeRow | undefined} */
    this.cursor = undefined;
    /** @type {CodeRow[]} Where jumps were followed from. */
    this.trail = [];
    this.isBySource = false;
    /** What is shown, so that a change of threads or times leaves it where it is. */
    this.subject = "";
  }

  /**
   * @param {Choice} choice
   * @param {number} symbol
   * @param {Box | null} box
   * @param {boolean} bySource
   */
  show(choice, symbol, box, bySource) {
    const host = hostToShow(choice, symbol, box);
    const listings = listingsOfSymbol(choice.event, host);
    const hasSource = listings.some(({ code }) => code.lines.some((line) => "file" in line));
    const subject = [profile.events.indexOf(choice.event), symbol, host].join();
    const isSame = subject === this.subject && listings.length > 0;
    if (isSame && this.isBySource === (bySource && hasSource)) return;
    const opening = isSame ? this.cursor?.instruction.line : undefined;
    const inlined = host === symbol ? null : profile.symbols[symbol].name;
    this.subject = subject;
    this.cursor = undefined;
    this.isBySource = bySource && hasSource;
    this.rows = [];
    this.trail = [];
    this.pane.replaceChildren(
      ...listings.flatMap((each) => this.addListing(each, inlined, opening)));
    if (!listings.length) this.pane.append(make("div", "remark", whyNoListing(choice, host)));
    const warnings = new Set(listings.map(({ code }) => code.warning ?? "").filter(Boolean));
    const isMarked = this.rows.some(({ instruction }) => instruction.isMarked);
    const where = `${isMarked ? "Its lines are marked" : "Shown"} in `;
    element("code-notes", HTMLElement).replaceChildren(
      ...(inlined && this.rows.length
        ? [make("div", "facts", where + briefName(profile.symbols[host].name))] : []),
      ...[...warnings].map((warning) => make("div", "problem", warning)));
    element("code-switch", HTMLElement).hidden = !hasSource;
    setPressed("by-address", !this.isBySource);
    setPressed("by-line", this.isBySource);
    this.pane.scrollTo(0, 0);
    const stops = this.rows.filter((row) => row.isSource === this.isBySource);
    const opened = stops.find(({ instruction }) => (this.isBySource
      ? instruction.place.instructions : [instruction]).some(({ line }) => line === opening));
    const firstMarked = stops.find(({ instruction }) => instruction.isMarked);
    this.moveTo(opened ?? this.hottestRows()[0] ?? firstMarked, true);
  }

  /**
   * @param {Listing} listing
   * @param {string | null} inlined
   * @param {InstructionLine} [opening] The line to open on, rather than the hottest.
   * @returns {HTMLElement[]}
   */
  addListing(listing, inlined, opening) {
    const all = weighInstructions(listing, inlined);
    const table = make("div", "listing");
    const remarks = [listing.code.remark];
    if (!all.length) return [make("div", "remark", `${remarks[0]}.`)];
    remarks.push(`Shares are of its own ${formatSamples(listing.samples)}, ` +
      "in all threads and at all times");
    if (this.isBySource) {
      const { rows, elements } = rowsByLine(all);
      for (const each of elements) table.append(each);
      this.rows = this.rows.concat(rows);
    } else {
      const middle = all.indexOf(all.find(({ line }) => line === opening) ?? hottestOf(all));
      const end = Math.min(middle + SHOWN_LINE_LIMIT / 2, all.length);
      const first = Math.max(0, end - SHOWN_LINE_LIMIT);
      const rows = rowsByAddress(all.slice(first, first + SHOWN_LINE_LIMIT));
      table.append(...rows.map(({ element }) => element));
      this.rows.push(...rows);
      if (all.length > SHOWN_LINE_LIMIT) remarks.push("`perfatlas annotate` shows the rest");
    }
    return [table, make("div", "remark", `${remarks.join(". ")}.`)];
  }

  /** @returns {CodeRow[]} Only marked ones, if there are any. */
  hottestRows() {
    const marked = this.rows.filter(({ element }) => element.classList.contains("marked"));
    return (marked.length ? marked : this.rows).filter(({ heat }) => heat)
      .sort((a, b) => b.heat - a.heat);
  }

  /**
   * @param {CodeRow | undefined} row
   * @param {boolean} centres
   */
  moveTo(row, centres) {
    if (!row) return;
    this.cursor?.element.classList.remove("cursor");
    this.cursor = row;
    row.element.classList.add("cursor");
    if (centres) this.pane.scrollTop = row.element.offsetTop - this.pane.clientHeight / 2 + 10;
    else scrollWithin(this.pane, row.element, 0);
  }

  /** @param {number} distance In rows. */
  step(distance) {
    const at = this.rows.findIndex((row) => row === this.cursor) + distance;
    this.moveTo(this.rows[Math.max(0, Math.min(at, this.rows.length - 1))], false);
  }

  /** @param {number} step 1 for the next hottest, or -1. */
  stepByHeat(step) {
    this.moveTo(itemAfter(this.hottestRows(), this.cursor, step), true);
  }

  followJump() {
    const from = this.cursor;
    const landing = this.rows.find(({ instruction, isSource, element }) => !isSource &&
      instruction.index === from?.instruction.line.jump &&
      element.parentNode === from.element.parentNode);
    if (!from || from.isSource || !landing) return;
    this.trail.push(from);
    this.moveTo(landing, true);
  }

  goBack() {
    this.moveTo(this.trail.pop(), true);
  }

  /** @param {EventTarget | null} target */
  click(target) {
    if (!(target instanceof Element)) return;
    this.moveTo(this.rows.find(({ element }) => element.contains(target)), false);
    if (target.classList.contains("jump")) this.followJump();
  }
}
