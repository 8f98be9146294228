// The colours of boxes: by kind of code, or by change against a base; on light or dark.

class Palette {
  /**
   * @param {boolean} dark
   * @param {Change[] | undefined} changes
   */
  constructor(dark, changes) {
    this.dark = dark;
    this.changes = changes;
    this.largestChange = (changes ?? []).reduce(
      (largest, change) => Math.max(largest, Math.abs(change.self)), profile.fullChange);
    this.outline = dark ? "#ffffff" : "#1c1f26";
    this.faintInk = dark ? "#737c8c" : "#98a0ad";
    this.hatching = dark ? "rgb(255 255 255 / 10%)" : "rgb(255 255 255 / 45%)";
    this.fills = profile.symbols.map((symbol) => this.css(this.colourOf(symbol)));
    this.inks = profile.symbols.map(
      (symbol) => (this.fades(this.colourOf(symbol)) ? "#e4e7ed" : "#14161b"));
    /** For what a search does not match. */
    this.dimmed = dark ? "#20242c" : "#eff1f4";
  }

  /**
   * @param {FlameSymbol} symbol
   * @returns {Colour}
   */
  colourOf(symbol) {
    if (!this.changes) return symbol.colour;
    return Palette.ofChange((this.changes[symbol.function]?.self ?? 0) / this.largestChange);
  }

  /**
   * @param {number} change From -1 to 1.
   * @returns {Colour}
   */
  static ofChange(change) {
    const strength = Math.sqrt(Math.abs(change));
    return [change > 0 ? 4 : 214, 6 + 80 * strength, 90 - 24 * strength];
  }

  /**
   * On a dark page, greys and changes fade into the page, and the kinds of code stay bright.
   * @param {Colour} colour
   * @returns {boolean}
   */
  fades([, saturation]) {
    return this.dark && (this.changes !== undefined || saturation < 25);
  }

  /**
   * @param {Colour} colour
   * @returns {string}
   */
  css(colour) {
    const [hue, saturation, lightness] = colour;
    if (!this.dark) return `hsl(${hue} ${saturation}% ${lightness}%)`;
    const darker = this.fades(colour) ? 102 - 0.88 * lightness : lightness - 9;
    return `hsl(${hue} ${0.76 * saturation}% ${darker}%)`;
  }
}
