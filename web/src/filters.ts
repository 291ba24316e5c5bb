// The filter: a chip for each part of it, and a form that adds one.

import { button, h, replace, select, type Child } from "./dom";
import { isOffline } from "./server";
import { go, NO_BRANCHES, split, type FilterName, type Page, type State } from "./state";
import { TYPES } from "./words";

/** What each is called, and an example. */
const KINDS: Partial<Record<FilterName, [string, string]>> = {
  stack: ["Stack has", "function, file or module (regex)"],
  focus: ["Under function", "a name, or a regular expression"],
  process: ["Process", "a name or an id"],
  thread: ["Thread", "a name or an id"],
  heap: ["Heap", "a name"],
  tag: ["Tag", "a name"],
  size: ["Size", "1K..4K, 1M.. or ..64"],
  lifetime: ["Lifetime", "..1ms or 10s.."],
  type: ["Lifetime type", "AIFO, AOFI, AIFI or AOFO"],
  at: ["Alive at", "peak, end, 1.5s or a mark"],
  from: ["From", "1.5s, peak or a mark"],
  to: ["To", "1.5s, peak or a mark"],
  leaked: ["Never freed", ""],
};

function chip(name: string, label: string, value: string, removal: State): HTMLElement {
  return h(
    "span",
    { class: "chip", "data-filter": name, title: value },
    h("span", { class: "kind" }, label),
    value && h("span", { class: "value" }, value),
    !isOffline && button("×", () => go(removal), { "aria-label": `Remove: ${label} ${value}` }),
  );
}

export function chips({ state }: Page): Child {
  const window = `${state.from ?? "start"} to ${state.to ?? "end"}`;
  const valueOf = (name: FilterName, value: string): string =>
    name === "type"
      ? split(value)
          .map((type) => TYPES[type]?.[0] ?? type)
          .join(", ")
      : value;
  return [
    (state.from ?? state.to) &&
      chip("window", "Window", window, { from: undefined, to: undefined }),
    (Object.entries(KINDS) as [FilterName, string[]][]).map(([name, [label]]) => {
      const value = state[name];
      return (
        value &&
        name !== "from" &&
        name !== "to" &&
        chip(name, label, name === "leaked" ? "" : valueOf(name, value), { [name]: undefined })
      );
    }),
  ];
}

export function tableChoice({ about, state }: Page): Child {
  const names: Record<string, string> = { heap: "Heap blocks", vm: "Mappings" };
  return (
    !isOffline &&
    about.tape.tables.length > 1 &&
    select(
      "Table",
      about.tape.tables.map((table) => [table, names[table] ?? table]),
      state.table ?? "heap",
      (table) =>
        go({ ...NO_BRANCHES, table: table === "heap" ? undefined : table, heap: undefined }),
    )
  );
}

/** It is built once, so that what is being typed outlasts any change to the page. */
export class FilterForm {
  readonly element: HTMLElement;
  private readonly input = h("input", {
    id: "filter",
    type: "text",
    list: "suggestions",
    autocomplete: "off",
    spellcheck: "false",
    "aria-label": "Value of the filter",
  });
  private readonly suggestions = h("datalist", { id: "suggestions" });
  private readonly submitter = h("button");
  private readonly kind: HTMLSelectElement;

  constructor(private readonly page: () => Page) {
    const absent = page().about.old ? ["type", "from", "to"] : [];
    const kinds = Object.entries(KINDS).filter(([name]) => !absent.includes(name));
    this.kind = select(
      "Kind of filter",
      kinds.map(([name, [label]]) => [name, label]),
      "stack",
      () => this.prepare(),
    );
    this.element = h(
      "form",
      { onsubmit: (event) => this.submit(event) },
      this.kind,
      this.input,
      this.suggestions,
      this.submitter,
    );
    this.prepare();
  }

  focus(): void {
    this.kind.value = "stack";
    this.prepare();
    this.input.focus();
  }

  /** There is one filter of each kind. */
  update(): void {
    const isSet = this.page().state[this.kind.value as FilterName];
    this.submitter.textContent = isSet ? "Replace" : "Filter";
  }

  private prepare(): void {
    this.update();
    const name = this.kind.value as FilterName;
    const known = name === "type" ? Object.keys(TYPES) : name === "at" ? ["peak", "end"] : [];
    this.input.placeholder = KINDS[name]?.[1] ?? "";
    this.input.disabled = name === "leaked";
    replace(
      this.suggestions,
      (this.page().about.tape.owners[name] ?? known).map((value) => h("option", { value })),
    );
  }

  private submit(event: Event): void {
    event.preventDefault();
    const value = this.kind.value === "leaked" ? "1" : this.input.value.trim();
    this.input.value = "";
    if (value) go({ [this.kind.value]: value });
  }
}
