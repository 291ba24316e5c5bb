// Single blocks or spans: of the whole selection, or of one branch of the table.

import { NO_DETAILS } from "../details";
import { button, classes, h, onKey, type Child } from "../dom";
import { callLabel } from "../labels";
import type { Block } from "../replies";
import { isOffline, type Ask } from "../server";
import { filterOf, go, split, type Page } from "../state";
import { tableOf } from "../tables";
import * as units from "../units";
import { noun, pluralTitle, typesOf } from "../words";
import { treeParameters } from "./branches";
import { tableKeys } from "./table";
import { nothingSelected, type View } from "./view";

/** The waker leads to its own stack. */
function labelCells(page: Page, { labels, waker_stack }: Block): Child {
  const showWaker = (event: Event): void => {
    event.stopPropagation();
    go({ ...NO_DETAILS, calls: String(waker_stack) });
  };
  return listedLabels(page).map((key) => {
    const label = labels?.[key] === "(none)" ? undefined : labels?.[key];
    return h(
      "td",
      { title: label },
      key === "waker" && waker_stack
        ? h(
            "button",
            { class: "quiet", title: "Show where it ended the wait", onclick: showWaker },
            label,
          )
        : label,
    );
  });
}

function listedLabels(page: Page): string[] {
  return tableOf(page).labels.filter((key) => key !== "tag" && key !== "peer");
}

function row(page: Page, block: Block, index: number): HTMLElement {
  const table = tableOf(page);
  const { address, size, copies, thread } = block;
  const showStack = (): void => go({ ...NO_DETAILS, calls: String(block.stack) });
  const element: HTMLElement = h(
    "tr",
    {
      tabindex: 0,
      "data-key": `${address ?? index} ${block.born}`,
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
      block.error ? `error ${block.error}` : table.size(size),
    ),
    h("td", { class: "figure" }, units.time(block.born)),
    table.spans
      ? [
          table.spans.latency && h("td", { class: "figure" }, units.nanoseconds(block.length ?? 0)),
          labelCells(page, block),
        ]
      : [
          h("td", { class: "figure" }, units.time(block.lifetime)),
          h("td", { title: typesOf(page)[block.type][1] }, block.freed ? "freed" : "never freed"),
        ],
    h("td", {}, thread && `${thread.name} (${thread.number})`),
    !table.spans && h("td", { class: "address" }, address && `0x${address}`),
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
  const table = tableOf(page);
  const titles = table.spans ? [...listedLabels(page), "Thread"] : ["Fate", "Thread", "Address"];
  const listed = blocks.reduce((sum, block) => sum + block.copies, 0);
  return h(
    "div",
    { class: "scrolls", "data-key": `blocks ${order}` },
    h(
      "table",
      { class: classes("rows blocks", table.spans && "spans") },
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
              `${units.amount(count, noun(page))}, ${table.size(size)} in all`,
          ),
          sorter(table.spans?.column[0] ?? "Size", "size", "descending"),
          sorter(table.spans ? "Began at" : "Allocated at", "time", "ascending"),
          (!table.spans || table.spans.latency) &&
            sorter(table.spans ? "Latency" : "Lifetime", "lifetime", "descending"),
          titles.map((title) => h("th", { "data-label": title }, title)),
        ),
      ),
      h(
        "tbody",
        {},
        blocks.map((block, index) => row(page, block, index)),
      ),
    ),
  );
}

function controls(page: Page): Child {
  const { state } = page;
  return (
    state.within && [
      h(
        "span",
        { class: "chip", "data-filter": "within" },
        h("span", { class: "kind" }, "In the table's branch"),
        h("span", { class: "value" }, state.branch),
        button("×", () => go({ within: undefined, branch: undefined }), {
          "aria-label": `List the ${noun(page)}s of all branches`,
        }),
      ),
      h("span", { class: "hint" }, `The command below lists the ${noun(page)}s of all branches.`),
    ]
  );
}

export const blocks: View = {
  name: "blocks",
  title: pluralTitle,
  controls,
  build,
  isAbsent: (page) => isOffline || !!page.about.old,
  options: ({ state }) => ["--rows", "--sort", state.order ?? "size", "--top", "200"],
};
