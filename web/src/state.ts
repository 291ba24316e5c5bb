// All that the page shows follows from its state, which is the fragment of its URL.

import type { About } from "./replies";
import { encode, isOffline, type Parameters } from "./server";

/** These have the names and the values of the options of `heaptape report`. */
export const FILTERS = [
  "table",
  "from",
  "to",
  "type",
  "at",
  "leaked",
  "stack",
  "focus",
  "size",
  "lifetime",
  "process",
  "thread",
  "heap",
  "tag",
  "reason",
  "lock",
  "waker",
  "call",
  "file",
  "peer",
  "device",
  "event",
] as const;
export type FilterName = (typeof FILTERS)[number];

export interface State extends Partial<Record<FilterName, string>> {
  view?: string;
  /** The timeline's own span, as FROM..TO. */
  span?: string;
  sort?: string;
  invert?: string;
  /** The keys of the table, and those of the treemap. */
  keys?: string;
  tiles?: string;
  /** Ids of the table's branches: see src/view/branches.c. */
  open?: string;
  more?: string;
  hot?: string;
  /** The ids that lead to the root of the flame graph or treemap. */
  zoom?: string;
  search?: string;
  /** The ids that lead to the branch whose blocks are listed, its name, and their order. */
  within?: string;
  branch?: string;
  order?: string;
  /** What the side panel shows: a function and one of its lines, or the stack of a block. */
  function?: string;
  line?: string;
  calls?: string;
}

export interface Page {
  about: About;
  state: State;
}

/** The change that closes all branches, for when the tree becomes another. */
export const NO_BRANCHES: State = {
  open: undefined,
  more: undefined,
  hot: undefined,
  zoom: undefined,
  within: undefined,
  branch: undefined,
};

let listener = (): void => undefined;
let current: State = {};
let start: State = {};
let defaults: State = {};

function read(): void {
  const given = Object.fromEntries(new URLSearchParams(location.hash.slice(1)));
  const fixed = isOffline ? Object.fromEntries(FILTERS.map((name) => [name, start[name]])) : {};
  current = { ...defaults, ...(location.hash.length > 1 ? given : start), ...fixed };
  listener();
}

/** `implied` holds wherever the fragment says nothing else. */
export function watchState(implied: State, first: State, onChange: () => void): void {
  defaults = implied;
  start = { ...implied, ...first };
  listener = onChange;
  addEventListener("hashchange", read);
  read();
}

export function state(): State {
  return current;
}

export function link(change: State): string {
  return `#${encode({ view: "overview", ...current, ...change })}`;
}

/** A small step takes the place of the last one in the browser's history. */
export function go(change: State, isSmallStep = false): void {
  history[isSmallStep ? "replaceState" : "pushState"](null, "", link(change));
  read();
}

export function filterOf(from: State): Parameters {
  return Object.fromEntries(FILTERS.map((name) => [name, from[name]]));
}

export function isFiltered(from: State): boolean {
  return FILTERS.some((name) => name !== "table" && from[name]);
}

export function split(list: string | undefined): string[] {
  return list ? list.split(",") : [];
}
