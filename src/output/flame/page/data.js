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
 * @property {number} function The index of listings and changes; -1 for a thread or a cut.
 * @property {Colour} colour
 * @property {Problem} [problem]
 *
 * @typedef {number} TextIndex Of the profile's texts.
 * @typedef {{file: TextIndex, line: number, text: TextIndex, inlined?: TextIndex}} SourceLine
 * @typedef {{address: string, text: TextIndex, jump?: number}} InstructionLine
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
 * @typedef {object} Change In points of share. Only a function that is gone has its name here.
 * @property {number} self
 * @property {number} total
 * @property {string} [name]
 * @property {string} [object]
 *
 * @typedef {object} ProfileEvent
 * @property {string} name
 * @property {number[]} rows Four numbers a row: node, thread, samples, period.
 * @property {Listing[]} listings
 * @property {Change[]} [changes] By function, if there is a base to compare with.
 *
 * @typedef {object} Profile
 * @property {string} title
 * @property {number} fullChange
 * @property {Kind[]} kinds
 * @property {FlameSymbol[]} symbols
 * @property {string} nodes For each but the root: how far back its parent is, and its symbol.
 * @property {{name: string, tid: number}[]} threads A tid of -1 stands for any number of them.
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

/** @type {Profile} */
const profile = JSON.parse(element("data", HTMLScriptElement).text);

// Long lists come as strings without their brackets, and a listing as [code, samples, ...hits].
for (const event of profile.events) {
  event.rows = JSON.parse(`[${event.rows}]`);
  /** @type {number[][]} */
  const listings = JSON.parse(`[${event.listings}]`);
  event.listings = listings.map(
    ([code, samples, ...hits]) => ({ code: profile.codes[code], samples, hits }));
}

// Node 0 is the root of the call tree. A parent always comes before its children.
const ROOT_SYMBOL = profile.symbols.length;
profile.symbols.push(
  { name: "all", kind: "command", object: "", function: -1, colour: [220, 16, 92] });

/** @type {number[]} */
const nodeNumbers = JSON.parse(`[${profile.nodes}]`);
const nodeCount = nodeNumbers.length / 2 + 1;
const nodeParent = new Int32Array(nodeCount).fill(-1);
const nodeSymbol = new Int32Array(nodeCount).fill(ROOT_SYMBOL);
const firstChild = new Int32Array(nodeCount);
const nextSibling = new Int32Array(nodeCount);
for (let node = 1; node < nodeCount; node++) {
  const caller = node - nodeNumbers[2 * node - 2];
  nodeParent[node] = caller;
  nodeSymbol[node] = nodeNumbers[2 * node - 1];
  nextSibling[node] = firstChild[caller];
  firstChild[caller] = node;
}
