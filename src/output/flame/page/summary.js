// What the tooltip, the details pane and the legend say.

/**
 * @param {FlameSymbol} symbol
 * @returns {HTMLElement[]}
 */
function describeProblem({ kind, problem }) {
  if (!problem) return [];
  const state = { cut: "The stack is cut here", unknown: "No name" }[kind] ?? "Unverified";
  return [make("div", "problem",
    make("b", "", `${state}: `), `${problem.meaning} (${problem.reason}).`,
    make("div", "remedy", problem.remedy && `Remedy: ${problem.remedy}`))];
}

/**
 * @param {number} index Of a symbol.
 * @param {Choice} choice
 * @returns {string[]}
 */
function figuresOfFunction(index, choice) {
  const { weights, base } = choice;
  const { self, total } = weights.sharesOf(index);
  const change = choice.changeOf(index);
  if (profile.symbols[index].kind === "inline") {
    const innermost = weights.symbolInnermost[mainSymbol[index]] / weights.whole;
    return [`${formatShare(total)} total`, `${formatShare(innermost)} in its own lines`,
      base ? `change: ${formatChange(change.total)} total` : "",
      "inlined, so Self goes to the function that holds it"];
  }
  return [`${formatShare(self)} self`, `${formatShare(total)} total`,
    base ? `change: ${formatChange(change.self)} self, ${formatChange(change.total)} total` : "",
    base && !total && choice.has(index) ? "only in what is compared with" : ""];
}

/**
 * @param {number} index Of a symbol.
 * @param {Choice} choice
 * @param {Box | null} box With it, the figures of this box come first.
 * @returns {HTMLElement[]}
 */
function describeSymbol(index, choice, box) {
  const symbol = profile.symbols[index];
  const amount = (/** @type {Box} */ { weight, samples }) =>
    (choice.event.cells.hasStretches ? formatDuration(weight) : formatSamples(samples));
  const facts = [
    box && `${formatShare(box.weight / choice.weights.whole)} here (${amount(box)})`,
    ...(symbol.function >= 0 ? figuresOfFunction(index, choice) : []),
    symbol.object,
  ];
  const alike = box ? [symbol] : profile.symbols.filter((_, at) => mainSymbol[at] === index);
  return [
    make("div", "name", symbol.name),
    make("div", "facts", facts.filter(Boolean).join(" · ")),
    ...alike.flatMap(describeProblem),
  ];
}

function hideTooltip() {
  element("tooltip", HTMLElement).hidden = true;
}

/**
 * @param {HTMLElement[]} contents
 * @param {MouseEvent} pointer
 */
function showTooltip(contents, pointer) {
  const tooltip = element("tooltip", HTMLElement);
  tooltip.hidden = false;
  tooltip.replaceChildren(...contents);
  const { width, height } = tooltip.getBoundingClientRect();
  const below = pointer.clientY + 18;
  const top = below + height < innerHeight ? below : pointer.clientY - height - 10;
  tooltip.style.left = `${Math.max(4, Math.min(pointer.clientX + 12, innerWidth - width - 8))}px`;
  tooltip.style.top = `${Math.max(4, top)}px`;
}

/** Unlike the Clipboard API, this also works on a page that is served without TLS. */
function copySelectedName() {
  const name = element("selected", HTMLElement).firstChild;
  if (!name) return;
  getSelection()?.selectAllChildren(name);
  document.execCommand("copy");
}

const symbolsOfKind = remembered((/** @type {string} */ key) =>
  Uint8Array.from(profile.symbols, ({ kind }) => Number(kind === key)));

/**
 * Some kinds are mostly callers, or have no Self at all, so their stacks are counted too.
 * @param {Weights} weights
 * @param {string} key
 * @returns {string} Empty if no stack has that kind.
 */
function shareOfKind(weights, key) {
  const symbols = symbolsOfKind(key);
  const inStacks = symbols.includes(1) ? weights.shareWith(symbols) : 0;
  if (!inStacks) return "";
  const sum = weights.symbolSelf.reduce((all, self, index) => all + symbols[index] * self, 0);
  const self = `${formatShare(sum / weights.whole)} self`;
  const stacks = `in ${formatShare(inStacks)} of stacks`;
  return { inline: stacks, cut: stacks, unknown: `${self}, ${stacks}` }[key] ?? self;
}

/**
 * @param {Choice} choice
 * @param {Palette} palette
 */
function showLegend(choice, palette) {
  const legend = element("legend", HTMLElement);
  if (choice.base) {
    const keys = Object.entries({ "Self grew": 1, "Unchanged or inlined": 0, "Self shrank": -1 });
    legend.replaceChildren(...keys.map(([label, change]) =>
      make("li", "", swatch(palette.css(Palette.ofChange(change))), label)));
    return;
  }
  legend.replaceChildren();
  if (choice.lacksBase) legend.append(make("li", "notice", "No samples to compare with"));
  for (const { key, colour, label } of profile.kinds) {
    const share = key === "command" ? "" : shareOfKind(choice.weights, key);
    if (!share) continue;
    legend.append(
      make("li", "", swatch(palette.css(colour)), `${label} `, make("span", "share", share)));
  }
}
