// The pivot table.

import { button, classes, h, onKey, type Child } from "../dom";
import { figureCell } from "../labels";
import type { Column } from "../replies";
import { isOffline, type Ask } from "../server";
import { go, split, type Page } from "../state";
import { tableOf } from "../tables";
import { columnWords, figure, noun, pluralTitle, shownColumns, write } from "../words";
import {
  isCall,
  isChained,
  labelOf,
  loadTree,
  nameOf,
  pathTo,
  showDetails,
  type Branch,
  type Tree,
} from "./branches";
import {
  directionChoice,
  keyChoice,
  measureChoice,
  nothingSelected,
  treeOptions,
  type View,
} from "./view";

const DEEPEST_INDENT = 28;

interface Row {
  branch: Branch;
  depth: number;
  isOpen: boolean;
  isHot: boolean;
}

export function tableKeys({ state }: Page): string[] {
  return split(state.keys ?? "stack");
}

/** The server opens the same branches, but an exported page holds more than are open. */
function visibleRows(page: Page, tree: Tree): Row[] {
  const open = new Set(split(page.state.open));
  const value = (branch: Branch): number =>
    branch.others ? -Infinity : Math.abs(figure(tree, branch.figures, tree.column));
  const isUnchanged = ({ weight, figures }: Branch): boolean =>
    !!page.about.old && weight === 0 && figure(tree, figures, "count") === 0;
  const rows: Row[] = [];
  const waiting = [{ branch: tree.all[0], depth: 0, isHot: page.state.hot === "0" }];
  for (let next = waiting.pop(); next; next = waiting.pop()) {
    const { branch, depth, isHot } = next;
    const isOpen =
      branch.children.length > 0 &&
      (!branch.up || isHot || isChained(branch) || open.has(branch.id));
    rows.push({ ...next, isOpen });
    if (!isOpen) continue;
    const shown = branch.children.filter((child) => !isUnchanged(child));
    for (const child of shown.sort((a, b) => value(b) - value(a)).reverse())
      waiting.push({
        branch: child,
        depth: depth + (isChained(child) ? 0 : 1),
        isHot: child.id === page.state.hot || (isHot && child === branch.children[0]),
      });
  }
  return rows;
}

class Table {
  private readonly rows: Row[];
  private readonly elements: HTMLElement[];

  constructor(
    private readonly page: Page,
    private readonly tree: Tree,
  ) {
    this.rows = visibleRows(page, tree);
    this.elements = this.rows.map((row, index) => this.draw(row, index));
  }

  build(): HTMLElement {
    const { page, tree } = this;
    const heads = shownColumns(page, tree).map((column) => {
      const [title, meaning] = columnWords(page, column);
      return h(
        "th",
        {
          class: classes("figure", this.isSpare(column) && "spare"),
          "aria-sort": column === tree.column ? "descending" : "none",
        },
        button(title, () => go({ sort: column }), { title: meaning }),
      );
    });
    const stacks = page.state.invert
      ? `stack, from the ${tableOf(page).spans ? noun(page) : "allocation"} out to its callers`
      : "stack";
    return h(
      "div",
      { class: "scrolls", "data-key": `table ${page.state.sort} ${page.state.invert}` },
      h(
        "table",
        { class: classes("rows", page.about.old && "difference"), role: "treegrid" },
        h(
          "thead",
          {},
          h("tr", {}, h("th", {}, tableKeys(page).join(" › ").replace("stack", stacks)), heads),
        ),
        h("tbody", {}, this.elements),
      ),
      tree.full &&
        !isOffline &&
        h("p", { class: "hint" }, "The table is full. Close some branches to open others."),
    );
  }

  /** Such a column gives way to the names, where room is short. */
  private isSpare(column: Column): boolean {
    const kept: Column[] = ["count", "size", this.tree.column];
    return (
      !kept.includes(column) && !(column === "impact" && tableKeys(this.page).includes("type"))
    );
  }

  private openIds(): string[] {
    return this.rows
      .filter(({ branch, isOpen }) => isOpen && branch.up && !isChained(branch))
      .map((row) => row.branch.id);
  }

  private canToggle({ branch, isOpen }: Row): boolean {
    return isOpen
      ? !!branch.up && !isChained(branch)
      : branch.children.length > 0 || (!!branch.closed && !isOffline);
  }

  private toggle(row: Row): void {
    const { id, others, up } = row.branch;
    const open = this.openIds();
    if (others && up && !isOffline)
      go({ more: [...split(this.page.state.more), up.id].join(",") }, true);
    else if (this.canToggle(row))
      go(
        {
          open: (row.isOpen ? open.filter((other) => other !== id) : [...open, id]).join(","),
          hot: undefined,
        },
        true,
      );
  }

  private followHottest({ branch }: Row): void {
    go({ open: this.openIds().join(","), hot: branch.id });
  }

  private listBlocks({ branch }: Row): void {
    if (!isOffline && !this.page.about.old && !branch.others)
      go({ view: "blocks", within: pathTo(branch), branch: nameOf(branch) });
  }

  private keysOf(row: Row, index: number): Record<string, () => void> {
    const focus = (other: number) => (): void =>
      this.elements[Math.min(Math.max(other, 0), this.elements.length - 1)].focus();
    const parent = (): number => this.rows.findIndex((other) => other.branch === row.branch.up);
    return {
      ArrowUp: focus(index - 1),
      ArrowDown: focus(index + 1),
      Home: focus(0),
      End: focus(Infinity),
      ArrowRight: row.isOpen ? focus(index + 1) : () => this.toggle(row),
      ArrowLeft: () => (row.isOpen && this.canToggle(row) ? this.toggle(row) : focus(parent())()),
      Enter: () => (row.branch.function ? showDetails(row.branch) : this.toggle(row)),
      " ": () => this.toggle(row),
      d: () => showDetails(row.branch),
      h: () => this.followHottest(row),
      b: () => this.listBlocks(row),
    };
  }

  private draw(row: Row, index: number): HTMLElement {
    const { page, tree } = this;
    const { branch, depth, isOpen, isHot } = row;
    const toggles = this.canToggle(row);
    const inner = { tabindex: -1, "data-key": undefined };
    const name = h(
      "div",
      { class: "branch", style: `--depth:${Math.min(depth, DEEPEST_INDENT)}` },
      toggles
        ? button("", () => this.toggle(row), {
            ...inner,
            class: "twist",
            "aria-label": isOpen ? "Collapse" : "Expand",
          })
        : h("span", { class: classes("twist", isChained(branch) && "chain") }),
      labelOf(branch),
      branch.recursive && h("span", { class: "place", title: "Recursive" }, "↻"),
      !branch.others &&
        h(
          "span",
          { class: "actions" },
          (toggles || isOpen) && button("Hottest path", () => this.followHottest(row), inner),
          !isOffline &&
            !page.about.old &&
            button(pluralTitle(page), () => this.listBlocks(row), inner),
        ),
    );
    return h(
      "tr",
      {
        class: classes(
          isHot && "hot",
          branch.id === page.state.hot && "sought",
          !branch.up && "total",
          !!branch.others && "others",
        ),
        tabindex: index === 0 ? 0 : -1,
        "data-key": branch.id,
        "data-name": nameOf(branch),
        "aria-level": depth + 1,
        "aria-expanded": toggles || isOpen ? isOpen : undefined,
        onclick: () =>
          (isCall(branch) || branch.function) && !isOffline
            ? showDetails(branch)
            : this.toggle(row),
        ondblclick: () => branch.function && this.toggle(row),
        onkeydown: (event) => onKey(event, this.keysOf(row, index)),
      },
      h("td", {}, name),
      shownColumns(page, tree).map((column) => {
        const value = figure(tree, branch.figures, column);
        const cell = figureCell(
          page,
          column,
          value,
          column === tree.column ? value / tree.all[0].weight : undefined,
        );
        cell.classList.toggle("spare", this.isSpare(column));
        return cell;
      }),
    );
  }
}

async function build(page: Page, ask: Ask): Promise<Child> {
  const { open, more, hot } = page.state;
  const tree = await loadTree(page, ask, tableKeys(page), { open, more, hot });
  if (tree.total.length === 0) return nothingSelected(page);
  const kept = tree.column === "leaked" && figure(tree, tree.total, "runtime_kept");
  const note = kept
    ? `This includes ${write(page, "size", kept)} that runtimes keep until exit.`
    : "";
  return [new Table(page, tree).build(), note && h("p", { class: "hint footnote" }, note)];
}

export const table: View = {
  name: "table",
  title: "Table",
  controls: (page) => [
    measureChoice(page),
    keyChoice(page, "keys", tableKeys(page)),
    tableKeys(page).includes("stack") && directionChoice(page),
  ],
  build,
  options: (page) => treeOptions(page, tableKeys(page)),
};
