// The treemap: an area for each branch, inside that of its parent.

import { hierarchy, treemap as layOut, type HierarchyRectangularNode } from "d3-hierarchy";
import { button, classes, h, onKey, type Child } from "../dom";
import { functionName, withTip } from "../labels";
import type { Ask } from "../server";
import { go, split, type Page } from "../state";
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
  keyChoice,
  measureChoice,
  nothingSelected,
  nothingWeighs,
  treeOptions,
  type Room,
  type View,
} from "./view";

type Tile = HierarchyRectangularNode<Branch>;

const TITLE = 19;
const TRAIL = 30;
const MARGIN = 16;
const LEVELS = 4;

function keysOf({ state }: Page): string[] {
  return split(state.tiles ?? "module,function,line");
}

/** A chain of sole children would only nest frames, so it goes on at its first fork or function. */
function parts(branch: Branch): Branch[] {
  let children = branch.children.filter((child) => child.weight > 0);
  while (
    children.length === 1 &&
    children[0].weight === branch.weight &&
    (branch.function ?? !children[0].function)
  )
    children = children[0].children.filter((child) => child.weight > 0);
  return children;
}

function hasTitle(tile: Tile): boolean {
  return tile.depth > 0 && tile.x1 - tile.x0 > 44 && tile.y1 - tile.y0 > TITLE;
}

function tilesOf(top: Branch, room: Room): Tile {
  const levels = new Map([[top, 0]]);
  const shown = (branch: Branch): Branch[] => {
    const level = levels.get(branch) ?? 0;
    const inner = level < LEVELS ? parts(branch) : [];
    const children = level === 0 && inner.length === 0 ? branch.children : inner;
    for (const child of children) levels.set(child, level + 1);
    return children;
  };
  const root = hierarchy(top, shown);
  root.each((node) => Object.assign(node, { value: node.data.weight }));
  return layOut<Branch>()
    .size([room.width - 2 * MARGIN, room.height - TRAIL - MARGIN])
    .round(true)
    .paddingInner(2)
    .paddingOuter((tile) => (hasTitle(tile) ? 3 : 0))
    .paddingTop((tile) => (hasTitle(tile) ? TITLE : 0))(root);
}

function draw(page: Page, tree: Tree, top: Branch, room: Room): Child {
  const root = tilesOf(top, room);
  const elements = new Map<Tile | null | undefined, HTMLElement>();
  const focus = (tile?: Tile | null): void => elements.get(tile)?.focus();
  const tiles = root
    .descendants()
    .slice(root.children ? 1 : 0)
    .filter((tile) => tile.x1 - tile.x0 > 1 && tile.y1 - tile.y0 > 1);
  const familyOf = (tile: Tile): string => nameOf((tile.ancestors().reverse()[1] ?? tile).data);
  for (const tile of tiles) {
    const branch = tile.data;
    const siblings = tile.parent?.children ?? [];
    const value = figure(tree, branch.figures, tree.column);
    const enter = (): void =>
      parts(branch).length > 0 || branch.closed ? zoomTo(page, branch) : showDetails(branch);
    elements.set(
      tile,
      withTip(
        h(
          "div",
          {
            class: classes("tile", tile.children ? "group" : "leaf"),
            role: "button",
            tabindex: tile === tiles[0] ? 0 : -1,
            "data-key": branch.id,
            "data-name": nameOf(branch),
            "data-value": value,
            style:
              `left:${tile.x0}px;top:${tile.y0}px;width:${tile.x1 - tile.x0}px;` +
              `height:${tile.y1 - tile.y0}px;--colour:${colourOf(page, tree, branch, familyOf(tile))}`,
            onclick: enter,
            onkeydown: (event) =>
              onKey(event, {
                ArrowUp: () => focus(tile.parent),
                ArrowDown: () => focus(tile.children?.[0]),
                ArrowLeft: () => focus(siblings[siblings.indexOf(tile) - 1]),
                ArrowRight: () => focus(siblings[siblings.indexOf(tile) + 1]),
                Enter: enter,
                d: () => showDetails(branch),
              }),
          },
          (hasTitle(tile) || tile === root) && [
            functionName(nameOf(branch)),
            tile.x1 - tile.x0 > 70 &&
              tile.y1 - tile.y0 > 2 * TITLE &&
              h("span", { class: "amount" }, write(page, tree.column, value)),
          ],
        ),
        () => tipOf(page, tree, branch),
      ),
    );
  }
  const trail = [tree.all[0], ...ancestry(top).slice(-LEVELS)];
  return [
    h(
      "nav",
      { class: "trail", "aria-label": "Zoom" },
      trail.map((branch) => button(nameOf(branch), () => zoomTo(page, branch), { class: "quiet" })),
    ),
    h("div", { class: "treemap" }, [...elements.values()]),
  ];
}

async function build(page: Page, ask: Ask, room: Room): Promise<Child> {
  const [tree, top] = await loadZoomed(page, ask, keysOf(page));
  if (tree.total.length === 0) return nothingSelected(page);
  return top.weight > 0 ? draw(page, tree, top, room) : nothingWeighs(page);
}

export const treemap: View = {
  name: "treemap",
  title: "Treemap",
  fitsRoom: true,
  controls: (page) => [
    measureChoice(page),
    keyChoice(page, "tiles", keysOf(page)),
    keysOf(page).includes("stack") && directionChoice(page),
    colourKey(page),
    page.state.zoom && button("Reset zoom", () => go({ zoom: undefined })),
  ],
  build,
  options: (page) => treeOptions(page, keysOf(page)),
};
