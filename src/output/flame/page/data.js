// The profile, as page.c wrote it into the page.

/**
 * @typedef {[hue: number, saturation: number, lightness: number]} Colour
 * @typedef {{key: string, label: string, colour: Colour}} Kind
 * @typedef {{reason: string, meaning: string, remedy: string}} Problem
 *
 * @typedef {object} FlameSymbol What a box stands for.
 * @property {string} name
 * @property {string} kind The key of a Kind.
 * @property {string} object
 * @property {number} function Shared by symbols that differ in their problem; -1: a thread or cut.
 * @property {Colour} colour
 * @property {Problem} [problem]
 *
 * @typedef {number} TextIndex Of the profile's texts.
 * @typedef {{file: TextIndex, line: number, text: TextIndex, inlined?: TextIndex}} SourceLine
 *
 * @typedef {object} InstructionLine
 * @property {string} address
 * @property {TextIndex} text
 * @property {number} [jump] The index of a line.
 * @property {number} [branch] A text: how the branch went, and what its block costs.
 * @property {boolean} [noLine] It is not of the source line above it.
 * @property {TextIndex[]} [within] The inlined functions that hold it, and those that follow.
 *
 * @typedef {object} Code
 * @property {number} function
 * @property {string} remark Where the bytes came from, or why there are none.
 * @property {string} [warning]
 * @property {(SourceLine | InstructionLine)[]} lines
 *
 * @typedef {object} Listing A function's code, with its own samples of one event.
 * @property {Code} code
 * @property {number} samples
 * @property {number[]} hits Two numbers for each line with samples: its index and its weight.
 *
 * @typedef {string} Packed Numbers, as Unpacker reads them.
 * @typedef {{count: number, hasStretches: boolean, numbers: Packed}} PackedCells See cells.js.
 *
 * @typedef {object} ProfileEvent
 * @property {string} name
 * @property {PackedCells} cells
 * @property {PackedCells} [baseCells] Of the recording to compare with.
 * @property {string} listings JSON without its outer brackets: [code, samples, ...hits] for each.
 *
 * @typedef {object} TimeAxis
 * @property {string} start In nanoseconds of perf's clock.
 * @property {number} slice The length of a slice, in nanoseconds.
 * @property {number} count Of slices; 0 if the samples have no times.
 *
 * @typedef {{name: string, tid: number}} Thread A tid of -1 stands for any number of them.
 *
 * @typedef {object} Profile
 * @property {string} title
 * @property {number} fullChange
 * @property {Kind[]} kinds
 * @property {FlameSymbol[]} symbols
 * @property {number} nodeCount
 * @property {Packed} nodes For each but the root: how far back its parent is, and its symbol.
 * @property {Thread[]} threads
 * @property {Thread[]} baseThreads
 * @property {TimeAxis} time
 * @property {Record<"alive" | "blocked" | "runnable" | "unknown", PackedCells>} [states]
 * @property {Packed} waits See waits.js.
 * @property {string[]} texts
 * @property {Code[]} codes
 * @property {ProfileEvent[]} events
 */

/**
 * @template {HTMLElement} T
 * @param {string} id
 * @param {new () => T} type
 * @returns {T}
 */
function element(id, type) {
  const found = document.getElementById(id);
  if (!(found instanceof type)) throw new Error(`the page lacks #${id}`);
  return found;
}

/** A character, less 63, has five bits of a number, the lowest first, and 32 if more follow. */
class Unpacker {
  /** @param {Packed} text */
  constructor(text) {
    this.text = text;
    this.at = 0;
  }

  get hasMore() {
    return this.at < this.text.length;
  }

  next() {
    let number = 0;
    for (let scale = 1; ; scale *= 32) {
      const digit = this.text.charCodeAt(this.at++) - 63;
      number += (digit & 31) * scale;
      if (!(digit & 32)) return number;
    }
  }

  /** The lowest bit is the sign. */
  nextSigned() {
    const number = this.next();
    return number % 2 ? (1 - number) / 2 : number / 2;
  }
}

/**
 * @template Key, Value
 * @param {(key: Key) => Value} compute
 * @returns {(key: Key) => Value} The same function, which computes each result once.
 */
function remembered(compute) {
  /** @type {Map<Key, Value>} */
  const known = new Map();
  return (key) => {
    const value = known.get(key) ?? compute(key);
    known.set(key, value);
    return value;
  };
}

/** @type {Profile} */
const profile = JSON.parse(element("data", HTMLScriptElement).text);

const ROOT_SYMBOL = profile.symbols.length;
profile.symbols.push(
  { name: "all", kind: "command", object: "", function: -1, colour: [220, 16, 92] });

/** For each symbol, the first of its function: the one that has its row and its figures. */
const mainSymbol = (() => {
  /** @type {number[]} */
  const first = [];
  return Int32Array.from(profile.symbols,
    (symbol, index) => (symbol.function < 0 ? index : (first[symbol.function] ??= index)));
})();

/** The scheduler's own events count switches, which say little of time. */
const FIRST_EVENT = Math.max(0,
  profile.events.findIndex(({ name }) => !/^(sched:|context-switches|cs\b)/.test(name)));

const listingsOf = remembered((/** @type {ProfileEvent} */ event) => {
  /** @type {number[][]} */
  const lists = JSON.parse(`[${event.listings}]`);
  return lists.map(([code, samples, ...hits]) => ({ code: profile.codes[code], samples, hits }));
});
