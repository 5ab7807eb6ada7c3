// Makes nodes. A string only ever becomes a text node.

/** @typedef {Node | string | false | null | undefined} Child */
/** @typedef {Record<string, string | number | boolean | undefined | ((event: any) => unknown)>} Attributes */

/**
 * Makes an element. A function under "onclick" or the like is a listener, and false or undefined leaves an attribute out.
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Attributes | string} attributes or just the class
 * @param {...Child} children
 */
export function h(tag, attributes = {}, ...children) {
  const element = document.createElement(tag);
  for (const [name, value] of Object.entries(typeof attributes === "string" ? { class: attributes } : attributes)) {
    if (typeof value === "function") element.addEventListener(name.slice(2), value);
    else if (value !== false && value !== undefined) element.setAttribute(name, value === true ? "" : String(value));
  }
  return fill(element, ...children);
}

/**
 * Replaces an element's children.
 * @template {Element} E
 * @param {E} element
 * @param {...Child} children
 */
export function fill(element, ...children) {
  element.replaceChildren(...children.filter((child) => child !== false && child !== null && child !== undefined));
  return element;
}

/**
 * Makes a drawing of one path.
 * @param {string} className
 * @param {string} viewBox
 * @param {string} outline
 */
export function drawing(className, viewBox, outline) {
  const namespace = "http://www.w3.org/2000/svg";
  const svg = document.createElementNS(namespace, "svg");
  svg.setAttribute("class", className);
  svg.setAttribute("viewBox", viewBox);
  svg.setAttribute("aria-hidden", "true");
  svg.appendChild(document.createElementNS(namespace, "path")).setAttribute("d", outline);
  return svg;
}

/**
 * Returns a function that shows a list in parent. It draws only the items whose JSON has
 * changed, so that focus, selection and a press under way survive a refresh.
 * @template T
 * @param {HTMLElement} parent
 * @param {(item: T) => string | number} keyOf
 * @param {(item: T) => HTMLElement} draw
 * @param {HTMLElement} [empty] what stands for no items
 * @returns {(items: T[]) => void}
 */
export function keyed(parent, keyOf, draw, empty) {
  /** @type {Map<string | number, {json: string, node: HTMLElement}>} */
  let shown = new Map();
  /** @param {HTMLElement} node */
  const controls = (node) => [node, .../** @type {NodeListOf<HTMLElement>} */ (node.querySelectorAll("a, button, summary"))];
  return (items) => {
    const before = shown;
    /** @type {HTMLElement | undefined} */
    let refocus;
    shown = new Map(items.map((item) => {
      const json = JSON.stringify(item);
      const old = before.get(keyOf(item));
      const node = old?.json === json ? old.node : draw(item);
      if (old?.node.contains(document.activeElement)) refocus = controls(node)[controls(old.node).findIndex((one) => one === document.activeElement)];
      return [keyOf(item), { json, node }];
    }));
    const nodes = items.length || !empty ? [...shown.values()].map(({ node }) => node) : [empty];
    const wanted = new Set(/** @type {Node[]} */ (nodes));
    for (const child of [...parent.childNodes]) if (!wanted.has(child)) child.remove();
    let next = parent.firstChild;
    for (const node of nodes) {
      if (node === next) next = next.nextSibling;
      else parent.insertBefore(node, next);
    }
    refocus?.focus({ preventScroll: true });
  };
}

/**
 * Is keyed for one value.
 * @template T
 * @param {HTMLElement} parent
 * @param {(value: T) => HTMLElement} draw
 * @returns {(value: T) => void}
 */
export function slot(parent, draw) {
  const show = keyed(parent, () => 0, draw);
  return (value) => show([value]);
}
