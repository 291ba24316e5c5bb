// What the columns, lifetime types and keys are called, and how their values are written.

import type { Column, Figures, Totals } from "./replies";
import type { Page } from "./state";
import * as units from "./units";

const COLUMNS: Partial<Record<Column, [string, string]>> = {
  count: ["Count", "Blocks that were alive in the window"],
  size: ["Size", "The bytes of those blocks"],
  impact: ["Impact", "How they changed the live bytes over the window"],
  peak: ["At peak", "Bytes held when the selected blocks held the most"],
  leaked: ["Leaked", "Bytes that the program never freed"],
  short_lived: ["Short-lived", "Blocks freed within 1 ms"],
  growth: ["Growth", "Bytes a second, where live bytes keep rising"],
};

const DIFFERENCES: typeof COLUMNS = {
  count: ["Change in count", "Live blocks in the new tape, less those in the old"],
  size: ["Change in size", "Live bytes in the new tape, less those in the old"],
  new_count: ["New count", "Live blocks in the new tape"],
  new_size: ["New size", "Live bytes in the new tape"],
};

export const TYPES: Record<string, [string, string]> = {
  AIFO: ["Grew", "allocated in the window, and still alive at its end"],
  AOFI: ["Released", "allocated before the window, and freed in it"],
  AIFI: ["Transient", "allocated and freed in the window"],
  AOFO: ["Standing", "alive all through the window"],
};

export const KEYS = [
  "type",
  "process",
  "thread",
  "heap",
  "tag",
  "module",
  "function",
  "line",
  "stack",
  "size",
  "lifetime",
];

/** What a running program holds is no leak yet, and few programs unmap their memory at exit. */
export function speaksOfLeaks({ about: { tape }, state }: Page): boolean {
  return !tape.grows && !tape.cause && tape.extent !== "snapshot" && state.table !== "vm";
}

export function hasHistory({ about: { tape } }: Page): boolean {
  return tape.extent === "whole" || tape.extent === "ring";
}

export function noun(page: Page): string {
  return page.state.table === "vm" ? "mapping" : "block";
}

/** The columns that are worth showing, as far as a reply has them. */
export function shownColumns(page: Page, totals?: Totals): Column[] {
  const plain: Column[] = ["count", "size"];
  const all = Object.keys(page.about.old ? DIFFERENCES : COLUMNS) as Column[];
  return (page.about.old || hasHistory(page) ? all : plain).filter(
    (column) => totals?.columns.includes(column) ?? true,
  );
}

/** The column that trees are weighed by, when they are grouped by these keys. */
export function measure(page: Page, keys: string[] = []): Column {
  const chosen = shownColumns(page).find((column) => column === page.state.sort);
  const lacksGrowth = keys.includes("type") || keys.includes("lifetime");
  if (chosen) return chosen === "growth" && lacksGrowth ? "impact" : chosen;
  return page.about.old || !hasHistory(page) ? "size" : "peak";
}

export function columnWords(page: Page, column: Column): [string, string] {
  if (column === "leaked" && !speaksOfLeaks(page))
    return ["Not freed", "Bytes that had not been freed when the tape ends"];
  return (page.about.old ? DIFFERENCES : COLUMNS)[column] ?? [column, ""];
}

export function figure(totals: Totals, figures: Figures, column: Column): number {
  return figures[totals.columns.indexOf(column)] ?? 0;
}

export function isChange(page: Page, column: Column): boolean {
  return page.about.old ? !column.startsWith("new_") : column === "impact" || column === "growth";
}

export function write(page: Page, column: Column, value: number): string {
  const counts = column.endsWith("count") || column === "short_lived";
  const sign = value < 0 ? "−" : value > 0 && isChange(page, column) ? "+" : "";
  const text = (counts ? units.count : units.size)(Math.abs(value));
  return sign + text + (column === "growth" ? "/s" : "");
}

/** A class of sizes or lifetimes, given its start. */
export function className(key: string, start: number): string {
  const unit = (value: number): string =>
    units.plain(units[key === "size" ? "size" : "time"](value));
  if (start <= 1) return unit(start);
  return `${unit(start)} to ${unit(start < 1024 ? 2 * start - 1 : 2 * start)}`;
}

export function classRange(key: string, start: number): string {
  const unit = key === "size" ? "" : "us";
  return `${start}${unit}..${Math.max(2 * start - 1, 0)}${unit}`;
}
