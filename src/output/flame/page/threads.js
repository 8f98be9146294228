// The choice of threads: all, those of one name, or one.

const THREAD_CHOICE_LIMIT = 500;

/**
 * @template Key
 * @param {Map<Key, number>} samples
 * @param {Key} key
 * @param {number} more
 */
function addSamples(samples, key, more) {
  samples.set(key, (samples.get(key) ?? 0) + more);
}

/**
 * @template Key
 * @param {string} label
 * @param {[Key, number][]} samples
 * @param {(key: Key) => [text: string, value: string]} describe
 * @returns {HTMLOptGroupElement[]}
 */
function optionGroup(label, samples, describe) {
  const group = document.createElement("optgroup");
  group.label = label;
  for (const [key, count] of samples.sort((a, b) => b[1] - a[1]).slice(0, THREAD_CHOICE_LIMIT)) {
    const [text, value] = describe(key);
    group.append(new Option(`${text} · ${count.toLocaleString("en")}`, value));
  }
  return samples.length ? [group] : [];
}

/**
 * Lists the threads that have samples of the event, and keeps the choice if it can.
 * @param {ProfileEvent} event
 */
function offerThreads(event) {
  /** @type {Map<number, number>} */
  const byThread = new Map();
  for (let at = 0; at < event.rows.length; at += 4) {
    addSamples(byThread, event.rows[at + 1], event.rows[at + 2]);
  }
  /** @type {Map<string, number>} */
  const byName = new Map();
  /** @type {Map<string, number>} */
  const namesakes = new Map();
  for (const [thread, samples] of byThread) {
    addSamples(byName, profile.threads[thread].name, samples);
    const { name, tid } = profile.threads[thread];
    addSamples(namesakes, name, tid === -1 ? Infinity : 1);
    if (tid === -1) byThread.delete(thread);
  }
  /** @param {string} name */
  const howMany = (name) => (namesakes.get(name) === Infinity ? "" : ` ×${namesakes.get(name)}`);
  const menu = element("thread", HTMLSelectElement);
  const chosen = menu.value;
  menu.replaceChildren(
    new Option("All threads", ""),
    ...optionGroup("All of one name", [...byName].filter(([name]) => namesakes.get(name) !== 1),
      (name) => [name + howMany(name), `name ${name}`]),
    ...optionGroup("One thread", [...byThread], (thread) => {
      const { name, tid } = profile.threads[thread];
      return [`${name} ${tid}`, `thread ${thread}`];
    }));
  menu.value = chosen;
  if (menu.selectedIndex < 0) menu.selectedIndex = 0;
}

/** @returns {(thread: number) => boolean} */
function threadFilter() {
  const choice = element("thread", HTMLSelectElement).value;
  const chosen = profile.threads.map(
    ({ name }, thread) => !choice || choice === `name ${name}` || choice === `thread ${thread}`);
  return (thread) => chosen[thread];
}
