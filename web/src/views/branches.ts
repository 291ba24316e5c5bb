// The tree behind the table, the flame graph, the treemap and the histograms.

import { detailsOf } from "../details";
import { h, type Child } from "../dom";
import { callLabel, figureList, place } from "../labels";
import type { Branches, BranchNode, Column } from "../replies";
import { isOffline, type Ask, type Parameters } from "../server";
import { filterOf, go, split, type Page } from "../state";
import * as units from "../units";
import { className, figure, measure, typesOf } from "../words";

const HUES = [255, 62, 172, 305, 135, 215, 92, 12];

export interface Branch extends BranchNode {
  page: Page;
  up?: Branch;
  children: Branch[];
}

export interface Tree extends Branches {
  all: Branch[];
  column: Column;
  families: string[];
}

export function treeParameters(page: Page, keys: string[]): Parameters {
  return {
    ...filterOf(page.state),
    "group-by": keys.join(","),
    sort: measure(page, keys),
    invert: keys.includes("stack") ? page.state.invert : undefined,
  };
}

export async function loadTree(
  page: Page,
  ask: Ask,
  keys: string[],
  more: Parameters = {},
): Promise<Tree> {
  const reply = await ask("branches", { ...treeParameters(page, keys), ...more });
  const all = reply.nodes.map((node): Branch => ({ ...node, page, children: [] }));
  for (const branch of all.slice(1)) {
    branch.up = all[branch.parent];
    branch.up.children.push(branch);
  }
  return { ...reply, all, families: [], column: measure(page, keys) };
}

/** Gives the tree and the branch that is zoomed to, or the root if that has gone. */
export async function loadZoomed(page: Page, ask: Ask, keys: string[]): Promise<[Tree, Branch]> {
  const path = split(page.state.zoom);
  const wide = path.pop() ?? "0";
  const tree = await loadTree(page, ask, keys, { open: path.join(","), wide });
  const top = tree.all.find((branch) => branch.id === wide);
  return [tree, top && top.weight > 0 ? top : tree.all[0]];
}

export function isCall(branch: Branch): boolean {
  return !branch.key && branch.name !== undefined;
}

/** The only call of a call opens with it. */
export function isChained(branch: Branch): boolean {
  return isCall(branch) && !!branch.up && isCall(branch.up) && branch.up.children.length === 1;
}

/** From the root's child down to the branch itself. */
export function ancestry(branch: Branch): Branch[] {
  const path = [];
  for (let at = branch; at.up; at = at.up) path.push(at);
  return path.reverse();
}

/** The ids that the server needs to find it. */
export function pathTo(branch: Branch): string {
  return ancestry(branch)
    .filter((step) => step === branch || !isChained(step))
    .map((step) => step.id)
    .join(",");
}

export function nameOf(branch: Branch): string {
  const { key, name, number, others } = branch;
  if (others) return `${units.count(others)} more`;
  if (name === undefined) return "All";
  if (key === "size" || key === "lifetime" || key === "on_cpu")
    return className(branch.page, key, Number(name));
  if (key === "type") return typesOf(branch.page)[name][0];
  if (key === "line") return branch.line ? place(branch) : name;
  return number === undefined ? name : `${name} (${number})`;
}

export function labelOf(branch: Branch): Child {
  const { key, name = "" } = branch;
  if (isCall(branch) || key === "function") return callLabel({ ...branch, name });
  const aside =
    key === "type" ? `${name}: ${typesOf(branch.page)[name][1]}` : key === "line" ? name : key;
  return h(
    "span",
    { class: "call" },
    h("span", { class: "word" }, nameOf(branch)),
    h("span", { class: "place" }, aside),
  );
}

export function tipOf(page: Page, tree: Tree, branch: Branch): Child {
  return [
    h("strong", {}, nameOf(branch)),
    h(
      "div",
      { class: "place" },
      [...new Set([place(branch), branch.module, branch.recursive && "recursive"])]
        .filter(Boolean)
        .join(" · "),
    ),
    figureList(page, tree, branch.figures),
  ];
}

export function showDetails(branch: Branch): void {
  if (branch.function && !isOffline) go(detailsOf(branch));
}

/** An open side panel follows along. */
export function zoomTo(page: Page, branch: Branch): void {
  const follows = page.state.function && branch.function;
  go({
    zoom: pathTo(branch.others ? (branch.up ?? branch) : branch),
    ...(follows && detailsOf(branch)),
  });
}

function shadeOf(text: string): number {
  let hash = 0;
  for (const letter of text) hash = (hash * 31 + letter.charCodeAt(0)) % 101;
  return hash / 100 - 0.5;
}

/** Each family gets the next hue when it is first drawn. */
function hueOf(tree: Tree, family: string): number {
  if (!tree.families.includes(family)) tree.families.push(family);
  return HUES[tree.families.indexOf(family) % HUES.length];
}

/** In a difference, red has grown and blue has shrunk. Otherwise the hue is that of `family`. */
export function colourOf(page: Page, tree: Tree, branch: Branch, family: string): string {
  if (branch.others || !branch.up) return "var(--rest)";
  const counts = tree.column.endsWith("count");
  const change = figure(
    tree,
    branch.figures,
    page.about.old ? (counts ? "count" : "size") : "impact",
  );
  if (page.about.old ?? tree.column === "impact") {
    const strength = change === 0 ? 0 : 25 + 75 * Math.min(Math.abs(change) / branch.weight, 1);
    return `color-mix(in oklab,var(--${change > 0 ? "grown" : "shrunk"}) ${strength}%,var(--rest))`;
  }
  const shade = shadeOf(branch.name ?? "");
  return `oklch(calc(var(--light) + ${0.05 * shade}) var(--chroma) ${hueOf(tree, family) + 20 * shade})`;
}

export function colourKey(page: Page): Child {
  const entry = (colour: string, text: string): Child => [
    h("i", { class: "swatch", style: `--colour:var(--${colour})` }),
    text,
  ];
  return (
    (!!page.about.old || measure(page) === "impact") &&
    h("span", { class: "hint key" }, entry("grown", "grew"), entry("shrunk", "shrank"))
  );
}
