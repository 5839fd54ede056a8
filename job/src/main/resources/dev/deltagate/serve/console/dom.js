// Builds and updates elements. A string only ever becomes a text node, so data cannot be markup.

/** @typedef {Node | string | false | null | undefined} Child */

const SVG_TAGS = new Set(["svg", "polyline", "polygon"]);

/**
 * @param {string} tag
 * @param {Record<string, string>} attributes
 * @param {...Child} children
 * @returns {Element}
 */
export function element(tag, attributes = {}, ...children) {
  const made = SVG_TAGS.has(tag)
    ? document.createElementNS("http://www.w3.org/2000/svg", tag)
    : document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    made.setAttribute(name, value);
  }
  made.append(...children.filter((child) => typeof child === "string" || child instanceof Node));
  return made;
}

/**
 * Gives a region these children. Nodes that stay are kept, and with them focus, selection and scroll.
 * @param {Element} region
 * @param {...Child} children
 */
export function show(region, ...children) {
  adoptChildren(region, element("div", {}, ...children));
}

/**
 * @param {Element} shown
 * @param {Element} wanted
 */
function adoptChildren(shown, wanted) {
  const next = [...wanted.childNodes];
  [...shown.childNodes].slice(next.length).forEach((extra) => extra.remove());
  next.forEach((child, index) => {
    const old = shown.childNodes[index];
    if (!old) {
      shown.append(child);
    } else if (
      old instanceof Element &&
      child instanceof Element &&
      old.tagName === child.tagName
    ) {
      old
        .getAttributeNames()
        .filter((name) => !child.hasAttribute(name))
        .forEach((name) => old.removeAttribute(name));
      [...child.attributes]
        .filter(({ name, value }) => old.getAttribute(name) !== value)
        .forEach(({ name, value }) => old.setAttribute(name, value));
      adoptChildren(old, child);
    } else if (!old.isEqualNode(child)) {
      old.replaceWith(child);
    }
  });
}
