// The choice of threads: all, those of one name, or one.

const THREAD_CHOICE_LIMIT = 500;

/**
 * @param {string} choice As in a View.
 * @returns {string | undefined} The name of the chosen threads, unless all are.
 */
function chosenName(choice) {
  if (choice.startsWith("name:")) return choice.slice("name:".length);
  return profile.threads[parseIndex(choice, profile.threads.length)]?.name;
}

/**
 * @param {string} choice
 * @returns {(thread: number) => boolean}
 */
function threadFilter(choice) {
  const one = parseIndex(choice, profile.threads.length);
  const name = chosenName(choice);
  return (thread) =>
    (one >= 0 ? thread === one : name === undefined || name === profile.threads[thread].name);
}

/**
 * Threads have other numbers in another run, so those of the same name stand for one.
 * @param {string} choice
 * @returns {(thread: number) => boolean}
 */
function baseThreadFilter(choice) {
  const name = chosenName(choice);
  return (thread) => name === undefined || name === profile.baseThreads[thread].name;
}

/**
 * @param {number} thread
 * @returns {string}
 */
function threadLabel(thread) {
  const { name, tid } = profile.threads[thread];
  return tid === -1 ? `${name} (many)` : `${name} ${tid}`;
}

/**
 * @template Key
 * @param {string} label
 * @param {Map<Key, number>} samples
 * @param {(key: Key) => [text: string, value: string]} describe
 * @returns {HTMLOptGroupElement[]}
 */
function optionGroup(label, samples, describe) {
  const group = document.createElement("optgroup");
  group.label = label;
  for (const key of heaviestFirst(samples).slice(0, THREAD_CHOICE_LIMIT)) {
    const [text, value] = describe(key);
    group.append(new Option(`${text} · ${samples.get(key)?.toLocaleString("en")}`, value));
  }
  return samples.size ? [group] : [];
}

/**
 * Lists the threads that have samples, and in any case the chosen one.
 * @param {Cells} cells
 * @param {string} choice
 */
function offerThreads(cells, choice) {
  /** @type {Map<number, number>} */
  const byThread = new Map();
  /** @type {Map<string, number>} */
  const byName = new Map();
  /** @type {Map<string, number>} */
  const namesakes = new Map();
  for (const [thread, { samples }] of cells.ofThread) {
    const { name, tid } = profile.threads[thread];
    addTo(byName, name, samples);
    addTo(namesakes, name, tid === -1 ? Infinity : 1);
    if (tid !== -1) byThread.set(thread, samples);
  }
  for (const [name, count] of namesakes) if (count === 1) byName.delete(name);
  /** @param {string} name */
  const howMany = (name) => (namesakes.get(name) === Infinity ? "" : ` ×${namesakes.get(name)}`);
  const menu = element("thread", HTMLSelectElement);
  menu.replaceChildren(
    new Option("All threads", ""),
    ...optionGroup("All of one name", byName, (name) => [name + howMany(name), `name:${name}`]),
    ...optionGroup("One thread", byThread, (thread) => [threadLabel(thread), String(thread)]));
  const name = chosenName(choice);
  menu.value = name === undefined ? "" : choice;
  if (menu.selectedIndex >= 0) return;
  const one = parseIndex(choice, profile.threads.length);
  menu.append(new Option(one < 0 ? name : threadLabel(one), choice, false, true));
}
