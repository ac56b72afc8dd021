// DOM builders. Strings are inserted as text nodes and never parsed as HTML, which prevents XSS.

/**
 * Create an element, hyperscript style: `h("p.muted", { title: "…" }, "text", child)`.
 * Null and false children are skipped.
 */
export function h(selector, ...children) {
  const [tagName, ...classNames] = selector.split(".");
  const element = document.createElement(tagName);
  element.classList.add(...classNames);
  if (children[0]?.constructor === Object) Object.assign(element, children.shift());
  return setChildren(element, children);
}

export function setChildren(element, ...children) {
  element.replaceChildren(...children.flat(Infinity).filter((child) => child || child === 0));
  return element;
}

export const createLink = (hash, text) => h("a", { href: `#${hash}` }, text);
export const createBadge = (severity, text) => h(`span.badge.${severity}`, text);
export const createNotice = (severity, ...text) => h(`p.notice.${severity}`, { role: "status" }, text);
export const createField = (label, properties) => h("label", label, h("input", { maxLength: 200, ...properties }));
export const createCheckbox = (label, properties) => h("label.check", h("input", { type: "checkbox", ...properties }), label);
export const createSection = (title, ...content) => h("section", h("h2", title), content);

/** Show an ISO timestamp in local time. The "sv" locale formats it as YYYY-MM-DD HH:MM. */
export const createTimestamp = (isoTime) => h("time", new Date(isoTime).toLocaleString("sv").slice(0, 16));

export const createSvgImage = (svg, alt) => h("img", { src: `data:image/svg+xml,${encodeURIComponent(svg)}`, alt });

export function createSvgElement(tagName, attributes, children = []) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tagName);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.append(...children);
  return element;
}

export function createSelect(properties, labelsByValue, selectedValue) {
  const createOption = ([value, label]) => h("option", { value, selected: value === selectedValue }, label);
  return h("select", properties, Object.entries(labelsByValue).map(createOption));
}

export function createTable(header, rows, emptyMessage) {
  if (!rows.length) return h("p.muted", emptyMessage);
  const createCell = (content, index) => {
    const cell = h("td", h("div", content));
    cell.dataset.label = header[index]; // shown instead of the header row at phone width
    return cell;
  };
  return h("table",
    h("thead", h("tr", header.map((title) => h("th", { scope: "col" }, title)))),
    h("tbody", rows.map((cells) => h("tr", cells.map(createCell)))));
}

const BLOCK_RENDERERS = {
  heading: ({ text }) => h("h2", text),
  text: ({ text, urgent }) => h(urgent ? "p.urgent" : "p", text),
  facts: ({ items }) => h("dl", items.map(([name, text]) => [h("dt", name), h("dd", text)])),
  table: ({ header, rows }) => createTable(header, rows),
  figure: ({ caption, svg }) => h("figure", h("figcaption", caption), createSvgImage(svg, caption || "Chart")),
};

/** Render the blocks of a report in the server's JSON format. */
export const renderBlocks = (blocks) => blocks.map((block) => BLOCK_RENDERERS[block.kind](block));
