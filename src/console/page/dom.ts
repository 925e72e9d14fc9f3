// Every string reaches the page as a text node or an attribute. The content security policy refuses any other way.

export type Child = Node | string | number | false | null | undefined | readonly Child[];
type Attributes = Record<string, string | number | false | undefined | ((event: Event) => unknown)>;

/** What would hide in a text or reorder it. The selector that follows an emoji is harmless. */
const INVISIBLE = /(?![\n\t]|\r\n|(?<=\p{Emoji})\ufe0f)[\p{Cc}\p{DI}]/gu;

/** `tag` may carry classes, as in `p.muted`. A function among the attributes listens to the event of that name. */
export function h(tag: string, attributes: Attributes = {}, ...children: Child[]): HTMLElement {
  const [name = "", ...classes] = tag.split(".");
  const element = document.createElement(name);
  if (classes.length > 0) element.classList.add(...classes);
  return fill(element, attributes, children);
}

export function svg(name: string, attributes: Attributes, ...children: Child[]): SVGElement {
  return fill(document.createElementNS("http://www.w3.org/2000/svg", name), attributes, children);
}

export function find(selector: string): HTMLElement {
  return document.querySelector(selector) as HTMLElement;
}

export function setChildren(element: Element, ...children: Child[]): void {
  element.replaceChildren(...nodesOf(children));
}

/** Redraws a region. Whatever has a `data-key` keeps the focus, and stays open. */
export function redraw(region: HTMLElement, content: Child): void {
  const keyed = (): HTMLElement[] => [...region.querySelectorAll<HTMLElement>("[data-key]")];
  const focused = region.contains(document.activeElement) ? (document.activeElement as HTMLElement) : undefined;
  const place = keyed().indexOf(focused as HTMLElement);
  const open = new Set(keyed().flatMap((each) => (each.matches("[open] > summary") ? [each.dataset.key] : [])));
  setChildren(region, content);
  const now = keyed();
  for (const each of now) if (open.has(each.dataset.key)) each.parentElement?.setAttribute("open", "");
  if (!focused) return;
  // When the focused thing is gone, the focus stays near but never on a button that a repeated key would press.
  const near = now.slice(Math.max(place - 1, 0)).find((each) => each.tagName !== "BUTTON");
  (now.find((each) => each.dataset.key === focused.dataset.key) ?? near ?? find("main")).focus({ preventScroll: true });
}

function fill<Made extends Element>(element: Made, attributes: Attributes, children: Child[]): Made {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") element.addEventListener(name, value);
    else if (value !== undefined && value !== false) element.setAttribute(name, String(value));
  }
  setChildren(element, children);
  return element;
}

function nodesOf(child: Child): (Node | string)[] {
  if (Array.isArray(child)) return child.flatMap(nodesOf);
  if (child instanceof Node) return [child];
  if (child === undefined || child === null || child === false) return [];
  const spell = (char: string): string => `‹U+${char.codePointAt(0)?.toString(16).toUpperCase().padStart(4, "0")}›`;
  return [String(child).replace(INVISIBLE, spell)];
}
