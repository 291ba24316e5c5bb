// The filter: a chip for each part of it, and a form that adds one.

import { button, h, replace, select, type Child } from "./dom";
import { isOffline } from "./server";
import { go, NO_BRANCHES, split, type FilterName, type Page, type State } from "./state";
import { LABELS, tableOf, TABLES, type Table } from "./tables";
import { typesOf } from "./words";

/** What each is called, and an example. */
const KINDS: Partial<Record<FilterName, [string, string]>> = {
  stack: ["Stack has", "function, file or module (regex)"],
  focus: ["Under function", "a name, or a regular expression"],
  process: ["Process", "a name or an id"],
  thread: ["Thread", "a name or an id"],
  heap: ["Heap", "a name"],
  tag: ["Tag", "a name"],
  reason: ["Reason", "lock, sleep, disk, network..."],
  lock: ["Lock", "an address"],
  waker: ["Waker", "a thread's name or id"],
  call: ["Call", "read, write..."],
  file: ["File", "a path or a name"],
  peer: ["Peer", "an address and a port"],
  device: ["Device", "a name"],
  event: ["Tracepoint", "a name"],
  size: ["Size", "1K..4K, 1M.. or ..64"],
  lifetime: ["Lifetime", "..1ms or 10s.."],
  type: ["Lifetime type", "AIFO, AOFI, AIFI or AOFO"],
  at: ["Alive at", "peak, end, 1.5s or a mark"],
  from: ["From", "1.5s, peak or a mark"],
  to: ["To", "1.5s, peak or a mark"],
  leaked: ["Never freed", ""],
};

function kindsOf(page: Page): typeof KINDS {
  const { spans } = tableOf(page);
  if (!spans) return KINDS;
  return {
    ...KINDS,
    lifetime: [spans.latency ? "Latency" : "Length", "..1ms or 10s.."],
    type: ["Place in the window", "AIFO, AOFI, AIFI or AOFO"],
    at: ["Under way at", "1.5s, a mark, or the heap's peak"],
  };
}

function chip(name: string, label: string, value: string, removal: State): HTMLElement {
  return h(
    "span",
    { class: "chip", "data-filter": name, title: value },
    h("span", { class: "kind" }, label),
    value && h("span", { class: "value" }, value),
    !isOffline && button("×", () => go(removal), { "aria-label": `Remove: ${label} ${value}` }),
  );
}

export function chips(page: Page): Child {
  const { state } = page;
  const window = `${state.from ?? "start"} to ${state.to ?? "end"}`;
  const valueOf = (name: FilterName, value: string): string =>
    name === "type"
      ? split(value)
          .map((type) => typesOf(page)[type]?.[0] ?? type)
          .join(", ")
      : value;
  return [
    (state.from ?? state.to) &&
      chip("window", "Window", window, { from: undefined, to: undefined }),
    (Object.entries(kindsOf(page)) as [FilterName, string[]][]).map(([name, [label]]) => {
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

/** The window stays, and so does whatever else means the same in the other table. */
function switchTable(page: Page, table: string): void {
  const isAlike = !tableOf(page).spans && !TABLES[table].spans;
  const gone = isAlike
    ? ["heap"]
    : [
        ...LABELS,
        "leaked",
        "size",
        "lifetime",
        "type",
        "at",
        "keys",
        "tiles",
        "sort",
        "order",
        "calls",
      ];
  go({
    ...NO_BRANCHES,
    ...Object.fromEntries(gone.map((name) => [name, undefined])),
    table: table === "heap" ? undefined : table,
  });
}

export function tableChoice(page: Page): Child {
  const { tables } = page.about.tape;
  return (
    !isOffline &&
    tables.length > 1 &&
    select(
      "Table",
      tables.map((table) => [table, TABLES[table].title]),
      page.state.table ?? "heap",
      (table) => switchTable(page, table),
    )
  );
}

function offeredKinds(page: Page): [string, string][] {
  const { labels, spans } = tableOf(page);
  const absent = [
    ...LABELS.filter((label) => !labels.includes(label)),
    ...(page.about.old ? ["type", "from", "to"] : []),
    ...(spans ? ["leaked"] : []),
    ...(spans && !spans.latency ? ["size"] : []),
    ...(spans && !spans.lasts ? ["lifetime", "type", "at"] : []),
  ];
  return Object.entries(kindsOf(page))
    .filter(([name]) => !absent.includes(name))
    .map(([name, [label]]) => [name, label]);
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
  private table?: Table;

  constructor(private readonly page: () => Page) {
    this.kind = select("Kind of filter", [], "stack", () => this.prepare());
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
    if (this.table !== tableOf(this.page())) {
      this.table = tableOf(this.page());
      replace(
        this.kind,
        offeredKinds(this.page()).map(([value, label]) => h("option", { value }, label)),
      );
      this.prepare();
    }
    const isSet = this.page().state[this.kind.value as FilterName];
    this.submitter.textContent = isSet ? "Replace" : "Filter";
  }

  private prepare(): void {
    this.update();
    const name = this.kind.value as FilterName;
    const known =
      name === "type" ? Object.keys(typesOf(this.page())) : name === "at" ? ["peak", "end"] : [];
    this.input.placeholder = kindsOf(this.page())[name]?.[1] ?? "";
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
