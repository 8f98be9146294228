// The rows of a function's code: in the order of its instructions, or of its source.

/** Of a longer listing, this many lines around the hottest are shown. */
const SHOWN_LINE_LIMIT = 4000;

/**
 * @typedef {object} Place A line of source, with all the instructions that it became.
 * @property {SourceLine | null} source
 * @property {number} share
 * @property {boolean} isMarked
 * @property {Instruction[]} instructions
 *
 * @typedef {object} Instruction
 * @property {number} index Among the lines of the code.
 * @property {InstructionLine} line
 * @property {number} share
 * @property {boolean} isMarked It is of the selected inlined function.
 * @property {SourceLine | null} source
 * @property {Place} place
 *
 * @typedef {object} CodeRow
 * @property {HTMLElement} element
 * @property {number} heat Its share, if it is a row to stop at on the way through the hottest.
 * @property {Instruction} instruction Its own, or the hottest of its line.
 * @property {boolean} isSource
 */

/**
 * @param {Listing} listing
 * @param {string | null} inlined The name of the function to mark.
 * @returns {Instruction[]}
 */
function weighInstructions({ code, hits }, inlined) {
  const total = hits.reduce((sum, number, at) => sum + (at % 2) * number, 0) || 1;
  /** @type {Map<number, number>} */
  const shares = new Map();
  for (let at = 0; at < hits.length; at += 2) addTo(shares, hits[at], hits[at + 1] / total);
  /** @type {Map<string, Place>} */
  const places = new Map();
  /** @type {Instruction[]} */
  const instructions = [];
  /** @type {SourceLine | null} */
  let source = null;
  let isMarked = false;
  code.lines.forEach((line, index) => {
    if (!("address" in line)) {
      source = line;
      return;
    }
    if (line.noLine) source = null;
    if (line.within) isMarked = line.within.some((name) => profile.texts[name] === inlined);
    const key = source ? `${source.file} ${source.line} ${source.text}` : "";
    const place = places.get(key) ?? { source, share: 0, isMarked, instructions: [] };
    const instruction = { index, line, share: shares.get(index) ?? 0, isMarked, source, place };
    places.set(key, place);
    place.share += instruction.share;
    place.isMarked ||= isMarked;
    place.instructions.push(instruction);
    instructions.push(instruction);
  });
  return instructions;
}

/**
 * @param {Instruction[]} instructions At least one.
 * @returns {Instruction} The hottest of the marked ones, if there are any.
 */
function hottestOf(instructions) {
  return instructions.reduce((best, next) =>
    ((Number(next.isMarked) - Number(best.isMarked) || next.share - best.share) > 0 ? next : best));
}

/**
 * @param {string} kind
 * @param {{share: number, isMarked: boolean}} subject
 * @param {number} hottest The share that gets the strongest colour; 0 for no colour.
 * @param {(Node | string)[]} contents
 * @returns {HTMLElement}
 */
function codeElement(kind, { share, isMarked }, hottest, ...contents) {
  const row = make("div", isMarked ? `${kind} marked` : kind,
    make("span", "percent", share ? formatShare(share) : ""), " ", ...contents);
  if (share && hottest) row.style.setProperty("--fill", Math.sqrt(share / hottest).toFixed(3));
  return row;
}

/**
 * @param {Instruction} instruction
 * @param {number} hottest
 * @returns {CodeRow}
 */
function instructionRow(instruction, hottest) {
  const { address, text, jump, branch } = instruction.line;
  const element = codeElement("instruction", instruction, hottest, make("span", "address", address),
    " ", make("span", jump === undefined ? "" : "jump", profile.texts[text]));
  if (branch !== undefined) element.append("  ", make("span", "origin", profile.texts[branch]));
  return { element, heat: instruction.share, instruction, isSource: false };
}

/**
 * @param {SourceLine | null} source
 * @param {boolean} namesFile
 * @returns {(Node | string)[]}
 */
function sourceContents(source, namesFile) {
  if (!source) return [make("span", "origin", "no line is known")];
  const [file, text] = [profile.texts[source.file], profile.texts[source.text]];
  const inlined = source.inlined === undefined ? "" : briefName(profile.texts[source.inlined]);
  const origin = [text && namesFile && file, inlined && `inlined ${inlined}`].filter(Boolean);
  const number = make("span", "number", String(source.line));
  return [
    ...(text ? [number, ` ${text}`] : [`${file}:${source.line}`]),
    " ", make("span", "origin", origin.join(", ")),
  ];
}

/**
 * A line of source has the share of all its instructions, wherever they are.
 * @param {Instruction[]} instructions
 * @returns {CodeRow[]}
 */
function rowsByAddress(instructions) {
  const hottest = instructions.reduce((most, { share }) => Math.max(most, share), 0);
  return instructions.flatMap((instruction, at) => {
    const { source, place, isMarked } = instruction;
    const row = instructionRow(instruction, hottest);
    if (source === (instructions[at - 1]?.source ?? null)) return [row];
    const element =
      codeElement("source", { share: place.share, isMarked }, 0, ...sourceContents(source, true));
    return [{ element, heat: 0, instruction, isSource: true }, row];
  });
}

/**
 * The function's own file comes first, and then those of inlined code, by share.
 * @param {Instruction[]} instructions
 * @returns {{rows: CodeRow[], elements: HTMLElement[]}}
 */
function rowsByLine(instructions) {
  const places = [...new Set(instructions.map(({ place }) => place))];
  const hottest = places.reduce((most, { share }) => Math.max(most, share), 0);
  /** @type {Map<number | undefined, number>} */
  const files = new Map();
  for (const { source, share } of places) {
    addTo(files, source?.file, source && source.inlined === undefined ? share + 1 : share);
  }
  /** @type {CodeRow[]} */
  const rows = [];
  const elements = [];
  for (const file of heaviestFirst(files)) {
    if (file !== undefined) elements.push(make("div", "file", profile.texts[file]));
    const inFile = places.filter(({ source }) => source?.file === file);
    for (const place of inFile.sort((a, b) => (a.source?.line ?? 0) - (b.source?.line ?? 0))) {
      const element = codeElement("source", place, hottest, ...sourceContents(place.source, false));
      const instruction = hottestOf(place.instructions);
      rows.push({ element, heat: place.share, instruction, isSource: true });
      elements.push(element);
    }
  }
  return { rows, elements };
}
