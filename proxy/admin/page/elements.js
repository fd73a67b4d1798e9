// Every element is made here, from nodes and text. No string is ever parsed as markup.

/** @type {(content: Content) => (Node | string)[]} */
const flattened = (content) => (Array.isArray(content) ? content.flatMap(flattened) : content ? [content] : []);

/** @type {(tag: string, classes: string, ...content: Content[]) => HTMLElement} */
export function element(tag, classes, ...content) {
  const made = document.createElement(tag);
  if (classes) made.className = classes;
  made.append(...flattened(content));
  return made;
}

/** @type {(kind: string, text: string) => Content} */
export const badge = (kind, text) => [element("span", `badge ${kind}`, text), " "];

/** @type {(...content: Content[]) => HTMLElement} */
export const note = (...content) => element("small", "", content);

/** @type {(count: number) => string} */
export const figure = (count) => count.toLocaleString("en");

/** @type {(cost: number) => string} */
export const money = (cost) =>
  cost.toLocaleString("en", cost < 0.1 ? { maximumSignificantDigits: 2 } : { minimumFractionDigits: 2, maximumFractionDigits: 2 });

/** @type {(share: number) => HTMLElement} */
export function meter(share) {
  const made = element("meter", "");
  made.setAttribute("value", String(share));
  return made;
}

/** @type {(ms: number) => string} */
export function duration(ms) {
  if (ms < 1000) return `${ms}ms`;
  if (ms < 60_000) return `${(ms / 1000).toFixed(1)}s`;
  return `${Math.floor(ms / 60_000)}m${String(Math.floor(ms / 1000) % 60).padStart(2, "0")}s`;
}

/**
 * Each cell carries its heading, which a narrow screen shows above it.
 * @template Row
 * @param {Row[]} rows
 * @param {string} ifEmpty
 * @param {[heading: string, classes: string, cell: (row: Row) => Content][]} columns
 * @returns {HTMLElement}
 */
export function table(rows, ifEmpty, columns) {
  if (rows.length === 0) return element("p", "quiet", ifEmpty);
  const headings = columns.map(([heading, classes]) => element("th", classes, heading));
  /** @type {(row: Row) => Content} */
  const cells = (row) =>
    columns.map(([heading, classes, content]) => {
      const cell = element("td", classes, content(row));
      cell.dataset.heading = heading;
      return cell;
    });
  const body = rows.map((row) => element("tr", "", cells(row)));
  return element("table", "rows", element("thead", "", element("tr", "", headings)), element("tbody", "", body));
}
