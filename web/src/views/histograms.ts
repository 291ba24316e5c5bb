// Blocks by their size, and by their lifetime, in powers of two.

import { h, onKey, type Child } from "../dom";
import { figureCell } from "../labels";
import type { Column } from "../replies";
import { isOffline, type Ask } from "../server";
import { go, type Page } from "../state";
import { className, classRange, columnWords, figure } from "../words";
import { loadTree } from "./branches";
import { nothingSelected, type View } from "./view";

const COLUMNS: Column[] = ["count", "size"];

function histogram(name: string, key: "size" | "lifetime", title: string, note: string): View {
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
        if (!isOffline) go({ [key]: classRange(key, start), view: "table" });
      };
      return h(
        "tr",
        {
          tabindex: 0,
          "data-start": start,
          onclick: narrow,
          onkeydown: (event) => onKey(event, { Enter: narrow }),
        },
        h("td", {}, className(key, start)),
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
            h("th", {}, key),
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
  const controls = (): Child =>
    h("span", { class: "hint" }, note, !isOffline && " Choose a row to see its stacks.");
  return { name, title, controls, build, options: () => ["--group-by", key] };
}

export const sizes = histogram("sizes", "size", "Sizes", "The bytes that were asked for.");
export const lifetimes = histogram(
  "lifetimes",
  "lifetime",
  "Lifetimes",
  "From allocation to free. What was never freed counts with its age at the end.",
);
