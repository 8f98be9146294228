// Numbers as text, and text as elements. Names reach the page only as text nodes, never as markup.

/**
 * @param {number} share From 0 to 1.
 * @returns {string}
 */
function formatShare(share) {
  return share > 0 && share < 0.00005 ? "<0.01%" : `${(100 * share).toFixed(2)}%`;
}

/**
 * @param {number} points
 * @returns {string}
 */
function formatChange(points) {
  return `${points < 0 ? "−" : "+"}${Math.abs(points).toFixed(2)}`;
}

/**
 * @param {number} count
 * @returns {string}
 */
function formatSamples(count) {
  return `${count.toLocaleString("en")} sample${count === 1 ? "" : "s"}`;
}

/**
 * @param {string} name
 * @returns {string}
 */
function withoutTemplateArguments(name) {
  let result = "";
  let depth = 0;
  for (const part of name.split(/(operator[<>=-]+|->|[<>])/)) {
    if (part === "<" && (depth > 0 || /[\w ]$/.test(result))) {
      if (depth++ === 0) result += "<…>";
    } else if (depth === 0) {
      result += part;
    } else if (part === ">") {
      depth--;
    }
  }
  return result;
}

/**
 * For where template arguments would push the name itself out of sight.
 * @param {string} name
 * @returns {string}
 */
function briefName(name) {
  return name.length > 60 ? withoutTemplateArguments(name) : name;
}

/**
 * @param {string} tag
 * @param {string} className
 * @param {(Node | string)[]} contents
 * @returns {HTMLElement}
 */
function make(tag, className, ...contents) {
  const made = document.createElement(tag);
  made.className = className;
  made.append(...contents);
  return made;
}

/**
 * @param {string} colour
 * @returns {HTMLElement}
 */
function swatch(colour) {
  const made = make("span", "swatch");
  made.style.background = colour;
  return made;
}
