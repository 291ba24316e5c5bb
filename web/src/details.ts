// The side panel: a function with its callers, callees and source; or the stack of a block.

import { literal } from "./command";
import { button, classes, h, message, type Child } from "./dom";
import { callLabel, figureCell, figureList } from "./labels";
import type { Call, FunctionDetails, Neighbours, Source } from "./replies";
import type { Ask } from "./server";
import { filterOf, go, link, NO_BRANCHES, type Page, type State } from "./state";
import * as units from "./units";
import { columnWords, figure, measure } from "./words";

export const NO_DETAILS: State = { function: undefined, line: undefined, calls: undefined };
const LONGEST_PATTERN = 300;

export function detailsOf(call: Partial<Call>): State {
  return { ...NO_DETAILS, function: call.function, line: call.line?.toString() };
}

function heading(title: string): HTMLElement {
  return h(
    "div",
    { class: "heading" },
    h("h2", {}, title),
    button("×", () => go(NO_DETAILS), { class: "quiet", "aria-label": "Close the side panel" }),
  );
}

function callLink(call: Call, ...before: Child[]): HTMLElement {
  return h(
    "a",
    { class: "line", href: call.function && link(detailsOf(call)) },
    before,
    callLabel(call),
  );
}

function list(page: Page, details: FunctionDetails, title: string, all: Neighbours): Child {
  const column = measure(page);
  const whole = figure(details, details.figures, column);
  return (
    all.count > 0 &&
    h(
      "div",
      { "data-list": title },
      h("h3", {}, title, h("span", { class: "place" }, columnWords(page, column)[0])),
      h(
        "div",
        { class: "lines" },
        all.items.map((call) => {
          const value = figure(details, call.figures, column);
          return callLink(call, figureCell(page, column, value, value / whole, "span"));
        }),
        all.count > all.items.length &&
          h("p", { class: "hint" }, `and ${units.count(all.count - all.items.length)} more`),
      ),
    )
  );
}

function sourceLines(page: Page, details: FunctionDetails, source: Source): Child {
  const column = measure(page);
  const figures = new Map(
    details.lines.items
      .filter((call) => call.file && source.path.endsWith(call.file))
      .map((call) => [call.line, figure(details, call.figures, column)]),
  );
  const indent = Math.min(
    ...source.text.filter((text) => text.trim()).map((text) => text.search(/\S/)),
  );
  return [
    h("h3", {}, "Source"),
    h("p", { class: "path" }, `${source.path}:${source.line}`),
    source.absent
      ? h("p", { class: "hint" }, source.absent)
      : h(
          "div",
          { class: "source" },
          h(
            "table",
            {},
            source.text.map((text, index) => {
              const number = source.first + index;
              const value = figures.get(number);
              return h(
                "tr",
                { class: classes(number === source.line && "chosen") },
                value ? figureCell(page, column, value) : h("td"),
                h("th", {}, String(number)),
                h("td", {}, text.slice(indent)),
              );
            }),
          ),
        ),
  ];
}

/** Options match full names, which hold what a short name leaves out. */
function patternOf(name: string, variants: Neighbours): string | undefined {
  const names = variants.items.flatMap((variant) => variant.signature ?? []);
  if (names.length === 0) return undefined;
  const exact = `^(${names.map(literal).join("|")})$`.replace(/^\^\(([^|]*)\)\$$/, "^$1$");
  if (names.length === variants.count && exact.length <= LONGEST_PATTERN) return exact;
  return `(^|\\W)${name.split(/<>|::/).filter(Boolean).map(literal).join(".*")}(\\W|$)`;
}

async function functionDetails(page: Page, ask: Ask): Promise<Child> {
  const { state } = page;
  const details = await ask("function", {
    ...filterOf(state),
    sort: measure(page),
    function: state.function,
    line: state.line,
  });
  const { variants, source } = details;
  if (variants.count === 0)
    return [heading("Function"), message("Not in this selection", "No selected stack has it.")];
  const [{ name, module, signature }] = variants.items;
  const focus = patternOf(name, variants);
  const tree = (invert?: string): void =>
    go({
      ...NO_BRANCHES,
      focus,
      invert,
      keys: undefined,
      view: state.view === "flame" ? "flame" : "table",
    });
  return [
    heading(name),
    h("p", { class: "path" }, `${module ? `${module}: ` : ""}this function and all that it calls`),
    signature &&
      signature !== name &&
      h(
        "details",
        {},
        h("summary", {}, units.amount(variants.count, "full name")),
        variants.items.map((variant) => h("code", {}, variant.signature)),
      ),
    figureList(page, details, details.figures),
    focus &&
      h(
        "div",
        { class: "toolbar" },
        button("All callers", () => tree("1")),
        button("All callees", () => tree()),
      ),
    source && sourceLines(page, details, source),
    list(page, details, "Called from", details.callers),
    list(page, details, "Calls", details.callees),
    details.lines.count > 1 && list(page, details, "Lines", details.lines),
  ];
}

async function stackDetails(page: Page, ask: Ask): Promise<Child> {
  const { calls, depth } = await ask("stack", { number: page.state.calls });
  return [
    heading("Stack"),
    calls.map((call) => callLink(call)),
    depth > calls.length &&
      h("p", { class: "hint" }, `and ${units.count(depth - calls.length)} more`),
  ];
}

export async function details(page: Page, ask: Ask): Promise<Child> {
  if (!page.state.function && !page.state.calls) return undefined;
  return h(
    "div",
    { class: "scrolls", "data-key": page.state.function ?? page.state.calls },
    await (page.state.calls ? stackDetails : functionDetails)(page, ask),
  );
}
