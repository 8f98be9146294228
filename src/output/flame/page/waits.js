// What the pointer finds on a track: a wait, or else the thread's states at that time.

const WAIT_STACK_LIMIT = 14;

/**
 * Packed in this order, after the distance from the thread before; by thread, the longest first.
 * @typedef {object} Wait
 * @property {number} start In nanoseconds since the start of the timeline.
 * @property {number} length
 * @property {number} runnable How much of its end was spent on the run queue.
 * @property {number} node Where its stack ends.
 * @property {TextIndex} state
 * @property {TextIndex} waker
 */

const waitsByThread = remembered((/** @type {Packed} */ packed) => {
  /** @type {Wait[][]} */
  const waits = [];
  const numbers = new Unpacker(packed);
  for (let thread = 0; numbers.hasMore; ) {
    thread += numbers.next();
    const [start, length, runnable, node, state, waker] =
      Array.from({ length: 6 }, () => numbers.next());
    (waits[thread] ??= []).push({ start, length, runnable, node, state, waker });
  }
  return waits;
});

/**
 * @param {number} thread
 * @param {number} position In slices.
 * @returns {Wait | undefined}
 */
function waitAt(thread, position) {
  const time = position * profile.time.slice;
  return waitsByThread(profile.waits)[thread]
    ?.find(({ start, length }) => start <= time && time < start + length);
}

/**
 * The kernel's frames are alike in most waits, so only those nearest to the program are named.
 * @param {number} node
 * @param {Palette} palette
 * @returns {HTMLElement[]} Innermost first.
 */
function describeStack(node, palette) {
  const inKernel = isInKernel(callTree);
  const nodes = [];
  for (; callTree.parent[node] > 0; node = callTree.parent[node]) nodes.push(node);
  const excess = Math.max(0, nodes.length - WAIT_STACK_LIMIT);
  const first = Math.min(excess, Math.max(0, nodes.filter((each) => inKernel[each]).length - 5));
  const frames = nodes.slice(first, first + WAIT_STACK_LIMIT).map((each) => {
    const symbol = callTree.symbol[each];
    return make("div", "frame",
      swatch(palette.fill(symbol)), briefName(profile.symbols[symbol].name));
  });
  /** @param {number} count */
  const more = (count) => (count ? [make("div", "facts", `${count} more`)] : []);
  return [...more(first), ...frames, ...more(excess - first)];
}

/**
 * @param {number} thread
 * @param {number} position In slices.
 * @param {Palette} palette
 * @returns {HTMLElement[]}
 */
function describeMoment(thread, position, palette) {
  const { slice, count } = profile.time;
  const wait = waitAt(thread, position);
  if (wait) {
    const waker = profile.texts[wait.waker];
    const facts = [threadLabel(thread), `from ${formatTime(wait.start, 1000)} s`,
      wait.runnable ? `${formatDuration(wait.runnable)} of it runnable` : "",
      waker ? `woken by ${waker}` : ""];
    const heading = `Off the CPU for ${formatDuration(wait.length)}: ${profile.texts[wait.state]}`;
    return [make("div", "name", heading), make("div", "facts", facts.filter(Boolean).join(" · ")),
      ...describeStack(wait.node, palette)];
  }
  const at = Math.min(Math.floor(position), count - 1);
  const states = Object.entries(statesOf(thread, [at, at + 1], 1) ?? {})
    .filter(([, [part]]) => part >= 0.005)
    .map(([state, [part]]) => `${Math.round(100 * part)}% ${state}`);
  return [make("div", "name", threadLabel(thread)),
    make("div", "facts", [`${formatTime(at * slice, slice)} s`, ...states].join(" · "))];
}
