// The view, which is all that the user has chosen, and its copy in the page's address.

/** Each value is text, and is empty by default. Anything may have been typed into an address. */
const DEFAULT_VIEW = {
  event: "", // an index
  threads: "", // "name:NAME", or an index
  time: "", // slices, as FROM-TO
  against: "", // the slices to compare with
  span: "", // the slices that the timeline shows
  direction: "", // "inverted" or "calls"
  around: "", // with "calls": the symbol in the middle
  collapse: "",
  merge: "", // "1" leaves out the level of threads, and "0" keeps it
  zoom: "", // the path of a box
  callers: "", // with "calls": the zoom among the callers
  search: "",
  regex: "",
  symbol: "", // the selected one
  box: "", // its box: a path after "d" for the main graph, or "u" for that of the callers
  sort: "",
  code: "", // "source"
};

/** @typedef {typeof DEFAULT_VIEW} View */

const VIEW_KEYS = /** @type {(keyof View)[]} */ (Object.keys(DEFAULT_VIEW));

/** Browsers refuse a page that changes its address too often. */
const ADDRESS_MILLISECONDS = 100;

class Address {
  constructor() {
    /** @type {string | null} */
    this.unwritten = null;
    this.isResting = false;
  }

  /** @returns {View} */
  read() {
    this.unwritten = null;
    const given = new URLSearchParams(location.hash.slice(1));
    const view = { ...DEFAULT_VIEW };
    for (const key of VIEW_KEYS) view[key] = given.get(key) ?? "";
    return view;
  }

  /**
   * @param {View} view
   * @param {boolean} isStep Whether Back undoes it.
   */
  write(view, isStep) {
    const hash = `#${new URLSearchParams(Object.entries(view).filter(([, value]) => value))}`;
    if (isStep) {
      this.flush();
      history.pushState(null, "", hash);
    } else {
      this.unwritten = hash;
      if (!this.isResting) this.flush();
    }
  }

  flush() {
    this.isResting = this.unwritten !== null;
    if (this.unwritten === null) return;
    history.replaceState(null, "", this.unwritten);
    this.unwritten = null;
    setTimeout(() => this.flush(), ADDRESS_MILLISECONDS);
  }
}

/**
 * @param {string} text
 * @param {number} count
 * @returns {number} -1 unless it is an index below that.
 */
function parseIndex(text, count) {
  return /^\d+$/.test(text) && Number(text) < count ? Number(text) : -1;
}

/**
 * @param {string} text
 * @returns {Slices | null}
 */
function parseSlices(text) {
  const [from, to] = text.split("-").map((part) => parseIndex(part, profile.time.count + 1));
  return from >= 0 && from < to ? [from, to] : null;
}
