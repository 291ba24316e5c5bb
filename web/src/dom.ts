// Builds elements. Strings only ever become text, never markup.

export type Child = Node | string | false | undefined | Child[];
type Value = string | number | boolean | undefined;
type Handlers = {
  [Name in keyof HTMLElementEventMap as `on${Name}`]?: (event: HTMLElementEventMap[Name]) => void;
};
export type Attributes = Handlers & Record<string, Value | ((event: never) => void)>;

export function append(parent: Element, child: Child): void {
  if (Array.isArray(child)) for (const one of child) append(parent, one);
  else if (child) parent.append(child);
}

function fill<T extends Element>(element: T, attributes: Attributes, children: Child[]): T {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function")
      element.addEventListener(name.slice("on".length), value as EventListener);
    else if (value !== undefined && (value !== false || name.startsWith("aria-")))
      element.setAttribute(name, String(value));
  }
  append(element, children);
  return element;
}

export function h<Tag extends keyof HTMLElementTagNameMap>(
  tag: Tag,
  attributes: Attributes = {},
  ...children: Child[]
): HTMLElementTagNameMap[Tag] {
  return fill(document.createElement(tag), attributes, children);
}

export function svg(tag: string, attributes: Attributes = {}, ...children: Child[]): SVGElement {
  return fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

export function classes(...names: (string | false | undefined)[]): string {
  return names.filter(Boolean).join(" ");
}

/** Replaces the content. An element that had the focus passes it to one with its `data-key`. */
export function replace(parent: HTMLElement, content: Child): void {
  const active = document.activeElement;
  const key = parent.contains(active) ? active?.getAttribute("data-key") : undefined;
  const scrolled = parent.querySelector(".scrolls");
  const place = { top: scrolled?.scrollTop, key: scrolled?.getAttribute("data-key") };
  parent.replaceChildren();
  append(parent, content);
  const scrolls = parent.querySelector(".scrolls");
  if (scrolls?.getAttribute("data-key") === place.key) scrolls?.scrollTo({ top: place.top });
  if (key)
    parent
      .querySelector<HTMLElement>(`[data-key="${CSS.escape(key)}"]`)
      ?.focus({ preventScroll: true });
}

export function select(
  label: string,
  choices: [string, string][],
  chosen: string,
  choose: (value: string) => void,
): HTMLSelectElement {
  const element = h(
    "select",
    { "aria-label": label, "data-key": label },
    choices.map(([value, text]) => h("option", { value, selected: value === chosen }, text)),
  );
  element.addEventListener("change", () => choose(element.value));
  return element;
}

export function button(text: Child, action: () => void, attributes: Attributes = {}): HTMLElement {
  const onclick = (event: MouseEvent): void => {
    event.stopPropagation();
    action();
  };
  const key = typeof text === "string" ? text : undefined;
  return h("button", { type: "button", "data-key": key, onclick, ...attributes }, text);
}

/** Runs the action of a key that was pressed alone, or with Shift. */
export function onKey(event: KeyboardEvent, actions: Partial<Record<string, () => void>>): void {
  const action = actions[event.key];
  if (!action || event.ctrlKey || event.metaKey || event.altKey) return;
  event.preventDefault();
  event.stopPropagation();
  action();
}

export function message(title: string, text?: string): HTMLElement {
  return h("div", { class: "message" }, h("strong", {}, title), text && h("p", {}, text));
}
