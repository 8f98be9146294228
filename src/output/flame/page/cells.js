// An event's samples, by thread, slice of time and call stack.

/** @typedef {[from: number, to: number]} Slices From the first, up to and without the second. */

/**
 * Sorted by thread, slice and node; each is packed as its distance from the cell before, or from 0
 * after a change in the ones before it. Slices are packed from 1, and 0 is for no time.
 *
 * A stretch, such as a wait, lasts for many slices but has two cells: it adds 1 to `opened` where
 * it starts and -1 where it ends. Each later slice weighs its length for each open stretch, and
 * `weight` has the rest. Without stretches, a packed period is one more than the period, or 0 if
 * each sample has as much as in the cell before.
 */
class Cells {
  /** @param {PackedCells} packed */
  constructor({ count, hasStretches, numbers }) {
    this.count = count;
    this.thread = new Int32Array(count);
    this.slice = new Int32Array(count);
    this.node = new Int32Array(count);
    this.samples = new Float64Array(count);
    this.weight = new Float64Array(count);
    this.opened = hasStretches ? new Int32Array(count) : null;
    /** @type {Map<number, {first: number, end: number, samples: number}>} */
    this.ofThread = new Map();
    this.unpack(new Unpacker(numbers));
    if (!hasStretches && !this.weight.some(Boolean)) this.weight = this.samples;
  }

  /** @param {Unpacker} numbers */
  unpack(numbers) {
    let [thread, slice, node, period] = [0, 0, 0, 0];
    let run = { first: 0, end: 0, samples: 0 };
    for (let at = 0; at < this.count; at++) {
      const threadStep = numbers.next();
      const sliceStep = numbers.next();
      thread += threadStep;
      slice = threadStep ? sliceStep : slice + sliceStep;
      node = (threadStep || sliceStep ? 0 : node) + numbers.next();
      const samples = numbers.next();
      if (this.opened) {
        this.weight[at] = numbers.nextSigned();
        this.opened[at] = numbers.nextSigned();
      } else {
        const sum = numbers.next();
        this.weight[at] = sum ? sum - 1 : period * samples;
        period = this.weight[at] / samples;
      }
      this.thread[at] = thread;
      this.slice[at] = slice - 1;
      this.node[at] = node;
      this.samples[at] = samples;
      if (threadStep || !at) this.ofThread.set(thread, (run = { first: at, end: at, samples: 0 }));
      run.end++;
      run.samples += samples;
    }
  }

  /**
   * @param {(thread: number) => boolean} isChosen
   * @param {Slices | null} range
   * @returns {Weights}
   */
  weigh(isChosen, range) {
    const [from, to] = range ?? [-1, profile.time.count];
    const self = new Float64Array(callTree.count);
    const samples = new Float64Array(callTree.count);
    for (const [thread, { first, end }] of this.ofThread) {
      if (!isChosen(thread)) continue;
      for (let at = first; at < end && this.slice[at] < to; at++) {
        const slice = this.slice[at];
        const node = this.node[at];
        const opened = this.opened ? this.opened[at] : 0;
        self[node] += opened * (to - Math.max(from, slice + 1)) * profile.time.slice;
        if (slice >= from) self[node] += this.weight[at];
        samples[node] += slice >= from ? this.samples[at] : opened;
      }
    }
    return new Weights(callTree, self, samples);
  }

  /**
   * @param {Iterable<number>} threads
   * @param {Uint8Array} [nodes] 1 for each whose own samples count.
   * @returns {Float64Array} For each edge of a slice, the weight up to there.
   */
  accumulate(threads, nodes) {
    const sums = new Float64Array(profile.time.count + 1);
    const opened = new Int32Array(profile.time.count);
    for (const thread of threads) {
      const { first, end } = this.ofThread.get(thread) ?? { first: 0, end: 0 };
      for (let at = first; at < end; at++) {
        if (this.slice[at] < 0 || (nodes && !nodes[this.node[at]])) continue;
        sums[this.slice[at] + 1] += this.weight[at];
        if (this.opened) opened[this.slice[at]] += this.opened[at];
      }
    }
    for (let slice = 0, open = 0; slice < opened.length; open += opened[slice++]) {
      sums[slice + 1] += sums[slice] + open * profile.time.slice;
    }
    return sums;
  }
}

const unpackedCells = remembered((/** @type {PackedCells} */ packed) => new Cells(packed));
