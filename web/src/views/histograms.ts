// Blocks or spans by their size, and by their time, in powers of two.

import { h, onKey, type Child } from "../dom";
import { figureCell } from "../labels";
import type { Column } from "../replies";
import { isOffline, type Ask } from "../server";
import { go, type Page } from "../state";
import { tableOf } from "../tables";
import { className, classRange, columnWords, figure } from "../words";
import { loadTree } from "./branches";
import { nothingSelected, type View } from "./view";

const COLUMNS: Column[] = ["count", "size"];

/** `words` gives its title and its note, or nothing for a table in which it means nothing. */
function histogram(
  name: string,
  key: string,
  words: (page: Page) => [string, string] | undefined,
): View {
  const narrows = !isOffline && key !== "on_cpu";
  async function build(page: Page, ask: Ask): Promise<Child> {
    const tree = await loadTree({ ...page, state: { ...page.state, sort: "size" } }, ask, [key], {
      sums: "1",
    });
    const classes = new Map(tree.all[0].children.map((one) => [Number(one.name), one.figures]));
    if (classes.size === 0) return nothingSelected(page);
    const tallest = (column: Column): number =>
      Math.max(...[...classes.values()].map((figures) => Math.abs(figure(tree, figures, column))));
    const row = (start: number): HTMLElement => {
      const narrow = (): void => {
        if (narrows) go({ [key]: classRange(key, start), view: "table" });
      };
      return h(
        "tr",
        {
          tabindex: 0,
          "data-start": start,
          onclick: narrow,
          onkeydown: (event) => onKey(event, { Enter: narrow }),
        },
        h("td", {}, className(page, key, start)),
        COLUMNS.map((column) => {
          const value = figure(tree, classes.get(start) ?? [], column);
          const share = Math.abs(value) / tallest(column) || 0;
          return [
            figureCell(page, column, value),
            h(
              "td",
              {},
              value !== 0 &&
                h("i", { class: value < 0 ? "loss" : column, style: `width:${100 * share}%` }),
            ),
          ];
        }),
      );
    };
    const rows = [];
    const last = Math.max(...classes.keys());
    for (let start = Math.min(...classes.keys()); start <= last; start = Math.max(2 * start, 1))
      rows.push(row(start));
    return h(
      "div",
      { class: "scrolls", "data-key": name },
      h(
        "table",
        { class: "rows histogram" },
        h(
          "thead",
          {},
          h(
            "tr",
            {},
            h("th", {}, tableOf(page).spans && key !== "size" ? words(page)?.[0] : key),
            COLUMNS.map((column) => [
              h("th", { class: "figure" }, columnWords(page, column)[0]),
              h("th"),
            ]),
          ),
        ),
        h("tbody", {}, rows),
      ),
    );
  }
  const controls = (page: Page): Child =>
    h("span", { class: "hint" }, words(page)?.[1], narrows && " Choose a row to see its stacks.");
  return {
    name,
    title: (page) => words(page)?.[0] ?? "",
    isAbsent: (page) => !words(page),
    controls,
    build,
    options: () => ["--group-by", key],
  };
}

export const sizes = histogram("sizes", "size", (page) => {
  const { spans } = tableOf(page);
  if (!spans) return ["Sizes", "The bytes that were asked for."];
  return spans.latency ? ["Sizes", "The bytes that were moved."] : undefined;
});

export const lifetimes = histogram("lifetimes", "lifetime", (page) => {
  const { spans } = tableOf(page);
  if (!spans)
    return [
      "Lifetimes",
      "From allocation to free. What was never freed counts with its age at the end.",
    ];
  if (spans.latency) return ["Latency", "How long each took."];
  return spans.lasts ? ["Off the CPU", "How long each wait was."] : undefined;
});

export const runs = histogram("runs", "on_cpu", ({ state }) =>
  state.table === "blocked"
    ? ["On the CPU", "How long the thread had run before each wait."]
    : undefined,
);
