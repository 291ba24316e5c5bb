// Single blocks: of the whole selection, or of one branch of the table.

import { NO_DETAILS } from "../details";
import { button, h, onKey, type Child } from "../dom";
import { callLabel } from "../labels";
import type { Block } from "../replies";
import { isOffline, type Ask } from "../server";
import { filterOf, go, split, type Page } from "../state";
import * as units from "../units";
import { noun, TYPES } from "../words";
import { treeParameters } from "./branches";
import { tableKeys } from "./table";
import { nothingSelected, type View } from "./view";

function row(block: Block): HTMLElement {
  const { address, size, copies, thread } = block;
  const showStack = (): void => go({ ...NO_DETAILS, calls: String(block.stack) });
  const element: HTMLElement = h(
    "tr",
    {
      tabindex: 0,
      "data-key": `${address} ${block.born}`,
      onclick: showStack,
      onkeydown: (event) =>
        onKey(event, {
          Enter: showStack,
          ArrowUp: () => (element.previousElementSibling as HTMLElement | null)?.focus(),
          ArrowDown: () => (element.nextElementSibling as HTMLElement | null)?.focus(),
        }),
    },
    h("td", {}, callLabel(block.site)),
    h(
      "td",
      { class: "figure", title: units.count(size), "data-value": size },
      copies > 1 && `${units.count(copies)} × `,
      units.size(size),
    ),
    h("td", { class: "figure" }, units.time(block.born)),
    h("td", { class: "figure" }, units.time(block.lifetime)),
    h("td", { title: TYPES[block.type][1] }, block.freed ? "freed" : "never freed"),
    h("td", {}, thread && `${thread.name} (${thread.number})`),
    h("td", { class: "address" }, address && `0x${address}`),
  );
  return element;
}

async function build(page: Page, ask: Ask): Promise<Child> {
  const { order = "size" } = page.state;
  const path = split(page.state.within);
  const within = path.pop();
  const tree = within ? treeParameters(page, tableKeys(page)) : filterOf(page.state);
  const { blocks, count, size } = await ask("blocks", {
    ...tree,
    open: path.join(","),
    within,
    order,
  });
  if (count === 0) return nothingSelected(page);
  const sorter = (title: string, name: string, direction: string): HTMLElement =>
    h(
      "th",
      { class: "figure", "aria-sort": name === order ? direction : "none" },
      button(title, () => go({ order: name })),
    );
  const listed = blocks.reduce((sum, block) => sum + block.copies, 0);
  return h(
    "div",
    { class: "scrolls", "data-key": `blocks ${order}` },
    h(
      "table",
      { class: "rows blocks" },
      h(
        "thead",
        {},
        h(
          "tr",
          {},
          h(
            "th",
            {},
            `${listed < count ? `the first ${units.count(listed)} of ` : ""}` +
              `${units.amount(count, noun(page))}, ${units.size(size)} in all`,
          ),
          sorter("Size", "size", "descending"),
          sorter("Allocated at", "time", "ascending"),
          sorter("Lifetime", "lifetime", "descending"),
          ["Fate", "Thread", "Address"].map((title) => h("th", { class: title }, title)),
        ),
      ),
      h("tbody", {}, blocks.map(row)),
    ),
  );
}

function controls({ state }: Page): Child {
  return (
    state.within && [
      h(
        "span",
        { class: "chip", "data-filter": "within" },
        h("span", { class: "kind" }, "In the table's branch"),
        h("span", { class: "value" }, state.branch),
        button("×", () => go({ within: undefined, branch: undefined }), {
          "aria-label": "List the blocks of all branches",
        }),
      ),
      h("span", { class: "hint" }, "The command below lists the blocks of all branches."),
    ]
  );
}

export const blocks: View = {
  name: "blocks",
  title: "Blocks",
  controls,
  build,
  isAbsent: (page) => isOffline || !!page.about.old,
  options: ({ state }) => ["--rows", "--sort", state.order ?? "size", "--top", "200"],
};
