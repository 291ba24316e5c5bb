// The flame graph, with its root at the top.

import { button, classes, h, onKey, type Child } from "../dom";
import { functionName, withTip } from "../labels";
import { isOffline, type Ask } from "../server";
import { go, state, type Page } from "../state";
import * as units from "../units";
import { figure, write } from "../words";
import {
  ancestry,
  colourKey,
  colourOf,
  loadZoomed,
  nameOf,
  showDetails,
  tipOf,
  zoomTo,
  type Branch,
  type Tree,
} from "./branches";
import {
  directionChoice,
  measureChoice,
  nothingSelected,
  nothingWeighs,
  treeOptions,
  type View,
} from "./view";

const ROW = 20;
const MOST_ANCESTORS = 3;

interface Frame {
  branch: Branch;
  left: number;
  row: number;
}

/** Marks the frames that have the text, in the graph that is on the page. */
let highlight = (): void => undefined;

const found = h("span", { id: "found", class: "hint", role: "status" });
const searchBox = h("input", {
  id: "search",
  type: "search",
  placeholder: "Search frames",
  "aria-label": "Search frames",
  "data-key": "search",
  spellcheck: "false",
  oninput: () => go({ search: searchBox.value }, true),
});

function layOut(top: Branch, firstRow: number): Frame[] {
  const frames = [{ branch: top, left: 0, row: firstRow }];
  for (const { branch, left, row } of frames) {
    let edge = left;
    for (const child of branch.children.filter((one) => one.weight > 0)) {
      frames.push({ branch: child, left: edge, row: row + 1 });
      edge += child.weight / top.weight;
    }
  }
  return frames;
}

function search(frames: Frame[], elements: Map<Branch, HTMLElement>): void {
  const text = state().search?.toLowerCase() ?? "";
  const covered = new Set<Branch | undefined>();
  let weight = 0;
  let hidden = 0; // under frames that are too thin to have been sent
  for (const { branch } of frames) {
    const matches = !!text && !!branch.name?.toLowerCase().includes(text);
    elements.get(branch)?.classList.toggle("match", matches);
    elements.get(branch)?.classList.toggle("faded", !!text && !matches);
    if (matches && !covered.has(branch.up)) weight += branch.weight;
    if (matches || covered.has(branch.up)) covered.add(branch);
    else if (branch.others ?? branch.closed) hidden += branch.weight;
  }
  const share = (part: number): string => units.percent(part, frames[0].branch.weight);
  const verdict = weight ? `${share(weight)} is under matching frames` : "No frame matches";
  const doubt = hidden ? `; ${share(hidden)} is too thin to search: a filter finds all` : "";
  found.textContent = text && verdict + doubt;
}

function draw(page: Page, tree: Tree, top: Branch): HTMLElement {
  const above = top.up ? [tree.all[0], ...ancestry(top.up).slice(-MOST_ANCESTORS)] : [];
  const frames = layOut(top, above.length);
  const elements = new Map<Branch, HTMLElement>();
  const focus = (branch?: Branch): void => branch && elements.get(branch)?.focus();
  const box = ({ branch, left, row }: Frame, width: number): HTMLElement => {
    const beside = (step: number): void =>
      focus(branch.up?.children[branch.up.children.indexOf(branch) + step]);
    const value = figure(tree, branch.figures, tree.column);
    const element = h(
      "div",
      {
        class: classes("frame", row < above.length && "above"),
        role: "button",
        tabindex: branch === top ? 0 : -1,
        "data-key": branch.id,
        "data-name": nameOf(branch),
        "data-value": value,
        style:
          `left:${100 * left}%;width:${100 * width}%;top:${row * ROW}px;` +
          `background:${colourOf(page, tree, branch, branch.module ?? "")}`,
        onclick: () => zoomTo(page, branch),
        onkeydown: (event) =>
          onKey(event, {
            ArrowUp: () => focus(elements.has(branch.up ?? branch) ? branch.up : tree.all[0]),
            ArrowDown: () =>
              focus(row < above.length ? (above[row + 1] ?? top) : branch.children[0]),
            ArrowLeft: () => beside(-1),
            ArrowRight: () => beside(1),
            Enter: () => zoomTo(page, branch),
            d: () => showDetails(branch),
          }),
      },
      width > 0.02 && functionName(nameOf(branch)),
      width > Math.min(0.07 + 0.006 * nameOf(branch).length, 0.4) &&
        h("span", { class: "amount" }, write(page, tree.column, value)),
      branch === top &&
        branch.function &&
        !isOffline &&
        button("Details", () => showDetails(branch), { tabindex: -1 }),
    );
    elements.set(branch, element);
    return withTip(element, () => tipOf(page, tree, branch));
  };
  const height = ROW * (1 + Math.max(...frames.map((frame) => frame.row)));
  const graph = h(
    "div",
    { class: "flame", style: `height:${height}px` },
    above.map((branch, row) => box({ branch, left: 0, row }, 1)),
    frames.map((frame) => box(frame, frame.branch.weight / top.weight)),
  );
  highlight = () => search(frames, elements);
  highlight();
  return h("div", { class: "scrolls", "data-key": `flame ${top.id} ${page.state.invert}` }, graph);
}

async function build(page: Page, ask: Ask): Promise<Child> {
  const [tree, top] = await loadZoomed(page, ask, ["stack"]);
  highlight = () => (found.textContent = "");
  highlight();
  if (tree.total.length === 0) return nothingSelected(page);
  return top.weight > 0 ? draw(page, tree, top) : nothingWeighs(page);
}

function controls(page: Page): Child {
  if (searchBox.value !== (page.state.search ?? "")) searchBox.value = page.state.search ?? "";
  highlight();
  return [
    measureChoice(page),
    directionChoice(page),
    searchBox,
    found,
    colourKey(page),
    page.state.zoom && button("Reset zoom", () => go({ zoom: undefined })),
  ];
}

export const flame: View = {
  name: "flame",
  title: "Flame graph",
  controls,
  build,
  options: (page) => treeOptions(page, ["stack"]),
};
