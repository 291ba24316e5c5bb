// What each of the main views provides, and the controls that several of them have.

import { button, h, message, select, type Child } from "../dom";
import { isOffline, type Ask } from "../server";
import { go, isFiltered, NO_BRANCHES, type Page, type State } from "../state";
import { tableOf } from "../tables";
import { columnWords, keysOf, measure, noun, shownColumns } from "../words";

export interface Room {
  width: number;
  height: number;
}

export interface View {
  name: string;
  title: string | ((page: Page) => string);
  isAbsent?: (page: Page) => boolean;
  /** It is built again when its room changes. */
  fitsRoom?: boolean;
  /** What goes above it. That stays in use while the view loads, and when it fails. */
  controls?: (page: Page) => Child;
  build: (page: Page, ask: Ask, room: Room) => Promise<Child>;
  /** The options with which `heaptape report` prints the same. */
  options: (page: Page) => string[];
}

export function titleOf({ title }: View, page: Page): string {
  return typeof title === "string" ? title : title(page);
}

export function nothingSelected(page: Page): HTMLElement {
  if (!isFiltered(page.state))
    return message(
      `No ${noun(page)}s here`,
      page.about.old ? "None is alive at the end of either tape." : "The tape holds none.",
    );
  return page.about.old
    ? message("Nothing is alive in either tape", "Remove a filter, or choose another moment.")
    : message(`No ${noun(page)}s here`, "Remove a filter, or widen the window.");
}

export function nothingWeighs(page: Page): HTMLElement {
  return message(
    `Nothing to draw for “${columnWords(page, measure(page))[0]}”`,
    "It is zero for everything that is selected. Choose another measure.",
  );
}

export function measureChoice(page: Page): HTMLElement {
  return h(
    "label",
    {},
    "Measure",
    select(
      "Measure",
      shownColumns(page).map((column) => [column, columnWords(page, column)[0]]),
      measure(page),
      (sort) => go({ sort }),
    ),
  );
}

export function invertStacks({ state }: Page): void {
  go({ ...NO_BRANCHES, invert: state.invert ? undefined : "1" });
}

export function directionChoice(page: Page): HTMLElement {
  const choice = (text: string, title: string, pressed: boolean): HTMLElement =>
    button(text, () => pressed || invertStacks(page), { title, "aria-pressed": pressed });
  return h(
    "span",
    { class: "segments" },
    choice("Top-down", "From the outermost function to its callees (i)", !page.state.invert),
    choice("Inverted", "From the innermost function to its callers (i)", !!page.state.invert),
  );
}

export function treeOptions(page: Page, keys: string[]): string[] {
  const last = keys[keys.length - 1];
  return [
    ...(keys.length > 0 ? ["--group-by", keys.join(",")] : []),
    "--sort",
    measure(page, keys).replace("new_", ""),
    ...(page.state.invert && last === "stack" ? ["--invert"] : []),
  ];
}

/** An exported page has replies for these alone. */
const OFFLINE_KEYS = ["stack", "module,function,line", "function", "type", "process", "thread"];

/** Adds, removes and reorders keys: by buttons, or by dragging. */
export function keyChoice(page: Page, member: "keys" | "tiles", keys: string[]): HTMLElement {
  const change = (list: string[]): State => ({ ...NO_BRANCHES, [member]: list.join(",") });
  if (isOffline)
    return h(
      "label",
      {},
      "Group by",
      select(
        "Group by",
        [...OFFLINE_KEYS, ...tableOf(page).labels].map((list) => [list, list]),
        keys.join(","),
        (list) => go(change([list])),
      ),
    );
  const move = (key: string, place: number): void => {
    const others = keys.filter((other) => other !== key);
    if (keys.includes(key)) go(change([...others.slice(0, place), key, ...others.slice(place)]));
  };
  const unused = keysOf(page).filter(
    (key) => !keys.includes(key) && !(page.about.old && key === "type"),
  );
  // A stack is long, so other keys are most use in front of it.
  const add = (key: string): void =>
    go(
      change(
        keys[keys.length - 1] === "stack" ? [...keys.slice(0, -1), key, "stack"] : [...keys, key],
      ),
    );
  return h(
    "span",
    { class: "keys" },
    h("span", { class: "hint" }, "Group by"),
    keys.map((key, index) =>
      h(
        "span",
        {
          class: "chip key",
          draggable: "true",
          "data-group": key,
          ondragstart: (event) => event.dataTransfer?.setData("text/plain", key),
          ondragover: (event) => event.preventDefault(),
          ondrop: (event) => {
            event.preventDefault();
            move(event.dataTransfer?.getData("text/plain") ?? "", index);
          },
        },
        index > 0 &&
          button("‹", () => move(key, index - 1), {
            "aria-label": `Move ${key} forward`,
            "data-key": `move ${key}`,
          }),
        h("span", { class: "value" }, key),
        keys.length > 1 &&
          button("×", () => go(change(keys.filter((other) => other !== key))), {
            "aria-label": `Remove ${key}`,
            "data-key": `remove ${key}`,
          }),
      ),
    ),
    unused.length > 0 &&
      select(
        "Add a key",
        [["", "+ key"], ...unused.map((key): [string, string] => [key, key])],
        "",
        add,
      ),
  );
}
