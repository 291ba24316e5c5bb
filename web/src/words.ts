// What the columns, lifetime types and keys are called, and how their values are written.

import type { Column, Figures, Totals } from "./replies";
import type { Page } from "./state";
import { tableOf } from "./tables";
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

const TYPES: Record<string, [string, string]> = {
  AIFO: ["Grew", "allocated in the window, and still alive at its end"],
  AOFI: ["Released", "allocated before the window, and freed in it"],
  AIFI: ["Transient", "allocated and freed in the window"],
  AOFO: ["Standing", "alive all through the window"],
};

const SPAN_TYPES: typeof TYPES = {
  AIFO: ["Began", "began in the window, and ended after it"],
  AOFI: ["Ended", "began before the window, and ended in it"],
  AIFI: ["Inside", "began and ended in the window"],
  AOFO: ["Throughout", "lasted all through the window"],
};

export function typesOf(page: Page): typeof TYPES {
  return tableOf(page).spans ? SPAN_TYPES : TYPES;
}

export function keysOf(page: Page): string[] {
  const own = ["type", "process", "thread", ...tableOf(page).labels];
  const more = page.state.table === "blocked" ? ["on_cpu"] : [];
  return [...own, "module", "function", "line", "stack", "size", "lifetime", ...more];
}

function columnsOf(page: Page): typeof COLUMNS {
  const { spans, noun } = tableOf(page);
  if (!spans) return page.about.old ? DIFFERENCES : COLUMNS;
  const [title, meaning] = spans.column;
  if (page.about.old)
    return {
      count: ["Change in count", `The ${noun}s of the new tape, less those of the old`],
      size: [`Change: ${title}`, `${meaning}, in the new tape less the old`],
      new_count: ["New count", `The ${noun}s of the new tape`],
      new_size: [`New: ${title}`, `${meaning}, in the new tape`],
    };
  return {
    count: ["Count", `The ${noun}s in the window`],
    size: spans.column,
    ...(spans.latency && { latency: ["Latency", "The time that they took together"] }),
  };
}

/** What a running program holds is no leak yet, and few programs unmap their memory at exit. */
export function speaksOfLeaks({ about: { tape }, state }: Page): boolean {
  return !tape.grows && !tape.cause && tape.extent !== "snapshot" && state.table !== "vm";
}

export function hasHistory({ about: { tape } }: Page): boolean {
  return tape.extent === "whole" || tape.extent === "ring";
}

export function noun(page: Page): string {
  return tableOf(page).noun;
}

export function pluralTitle(page: Page): string {
  return tableOf(page).spans
    ? noun(page).replace(/^./, (first) => first.toUpperCase()) + "s"
    : "Blocks";
}

/** The columns that are worth showing, as far as a reply has them. */
export function shownColumns(page: Page, totals?: Totals): Column[] {
  const plain: Column[] = ["count", "size"];
  const all = Object.keys(columnsOf(page)) as Column[];
  return (page.about.old || hasHistory(page) ? all : plain).filter(
    (column) => totals?.columns.includes(column) ?? true,
  );
}

/** The column that trees are weighed by, when they are grouped by these keys. */
export function measure(page: Page, keys: string[] = []): Column {
  const chosen = shownColumns(page).find((column) => column === page.state.sort);
  const lacksGrowth = keys.includes("type") || keys.includes("lifetime");
  if (chosen) return chosen === "growth" && lacksGrowth ? "impact" : chosen;
  return page.about.old || !hasHistory(page) || tableOf(page).spans ? "size" : "peak";
}

export function columnWords(page: Page, column: Column): [string, string] {
  if (column === "leaked" && !speaksOfLeaks(page))
    return ["Not freed", "Bytes that had not been freed when the tape ends"];
  return columnsOf(page)[column] ?? [column, ""];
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
  const unit = counts ? units.count : column === "latency" ? units.nanoseconds : tableOf(page).size;
  const text = unit(Math.abs(value));
  return sign + text + (column === "growth" ? "/s" : "");
}

/** A class of sizes or lifetimes, given its start. */
export function className(page: Page, key: string, start: number): string {
  const unit = (value: number): string =>
    units.plain((key === "size" ? tableOf(page).size : units.time)(value));
  if (start <= 1) return unit(start);
  return `${unit(start)} to ${unit(start < 1024 ? 2 * start - 1 : 2 * start)}`;
}

export function classRange(key: string, start: number): string {
  const unit = key === "size" ? "" : "us";
  return `${start}${unit}..${Math.max(2 * start - 1, 0)}${unit}`;
}
