// The colours of boxes: by kind of code, or by change against a base; on light or dark.

class Palette {
  /**
   * @param {boolean} dark
   * @param {Choice} choice
   */
  constructor(dark, choice) {
    this.dark = dark;
    this.showsChange = choice.base !== null;
    this.outline = dark ? "#ffffff" : "#1c1f26";
    this.faintInk = dark ? "#737c8c" : "#98a0ad";
    this.hatching = dark ? "rgb(255 255 255 / 10%)" : "rgb(255 255 255 / 45%)";
    /** For what a search does not match. */
    this.dimmed = dark ? "#20242c" : "#eff1f4";
    const changes = choice.base ? profile.symbols.map((_, at) => choice.changeOf(at).self) : [];
    const largest = changes.reduce((a, b) => Math.max(a, Math.abs(b)), profile.fullChange);
    /** @type {(symbol: number) => Colour} */
    const colourOf = (symbol) =>
      (choice.base ? Palette.ofChange(changes[symbol] / largest) : profile.symbols[symbol].colour);
    /** @type {(symbol: number) => string} */
    this.fill = remembered((symbol) => this.css(colourOf(symbol)));
    /** @type {(symbol: number) => string} */
    this.ink = (symbol) => (this.fades(colourOf(symbol)) ? "#e4e7ed" : "#14161b");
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
    return this.dark && (this.showsChange || saturation < 25);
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

/**
 * @param {string} name Of a variable in page.css.
 * @returns {string}
 */
function themeColour(name) {
  return getComputedStyle(document.documentElement).getPropertyValue(`--${name}`);
}
