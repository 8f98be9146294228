// What the tooltip, the details pane and the legend say.

/**
 * @param {FlameSymbol} symbol
 * @param {Problem} problem
 * @returns {HTMLElement}
 */
function describeProblem(symbol, problem) {
  const state = { cut: "The stack is cut here", unknown: "No name" }[symbol.kind] ?? "Unverified";
  return make("div", "problem",
    make("b", "", `${state}: `), `${problem.meaning} (${problem.reason}).`,
    make("div", "remedy", problem.remedy && `Remedy: ${problem.remedy}`));
}

/**
 * @param {number} index Of a symbol.
 * @param {Weights} weights
 * @param {Box | null} box With it, the figures are those of this box, not of the whole function.
 * @returns {HTMLElement[]}
 */
function describeSymbol(index, weights, box) {
  const symbol = profile.symbols[index];
  const change = weights.event.changes?.[symbol.function];
  const facts = [
    box && `${formatShare(box.weight / weights.whole)} here (${formatSamples(box.samples)})`,
    symbol.function >= 0 && `${formatShare(weights.symbolSelf[index] / weights.whole)} self`,
    symbol.function >= 0 && `${formatShare(weights.symbolTotal[index] / weights.whole)} total`,
    change && `change: ${formatChange(change.self)} self, ${formatChange(change.total)} total`,
    symbol.kind === "inline" ? `inlined, ${symbol.object}` : symbol.object,
  ];
  const parts = [
    make("div", "name", symbol.name),
    make("div", "facts", facts.filter(Boolean).join(" · ")),
  ];
  return symbol.problem ? [...parts, describeProblem(symbol, symbol.problem)] : parts;
}

/**
 * @param {Box | null} box
 * @param {MouseEvent} pointer
 */
function showTooltip(box, pointer) {
  const tooltip = element("tooltip", HTMLElement);
  tooltip.hidden = !box;
  if (!box) return;
  tooltip.replaceChildren(...describeSymbol(box.symbol, box.weights, box));
  const { width, height } = tooltip.getBoundingClientRect();
  const below = pointer.clientY + 18;
  tooltip.style.left = `${Math.max(4, Math.min(pointer.clientX + 12, innerWidth - width - 8))}px`;
  tooltip.style.top = `${below + height < innerHeight ? below : pointer.clientY - height - 10}px`;
}

/**
 * Each kind of code with its own share; a cut is never the innermost frame, so it has its total.
 * @param {Weights} weights
 * @param {Palette} palette
 */
function showLegend(weights, palette) {
  const legend = element("legend", HTMLElement);
  if (palette.changes) {
    const keys = Object.entries({ "Own share grew": 1, Unchanged: 0, "Own share shrank": -1 });
    legend.replaceChildren(...keys.map(([label, change]) =>
      make("li", "", swatch(palette.css(Palette.ofChange(change))), label)));
    return;
  }
  legend.replaceChildren();
  for (const kind of profile.kinds.filter(({ key }) => key !== "command")) {
    const sums = kind.key === "cut" ? weights.symbolTotal : weights.symbolSelf;
    const sum = profile.symbols.reduce(
      (all, symbol, index) => (symbol.kind === kind.key ? all + sums[index] : all), 0);
    const occurs = profile.symbols.some((symbol) => symbol.kind === kind.key);
    legend.append(make("li", occurs ? "" : "absent", swatch(palette.css(kind.colour)), kind.label,
      make("span", "share", sum ? formatShare(sum / weights.whole) : "")));
  }
}
