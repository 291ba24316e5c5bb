// What differs between the tables of a tape: their words, their units and their keys.

import type { Page } from "./state";
import * as units from "./units";

export interface Table {
  title: string;
  noun: string;
  /** Besides those that every table has. Each is a filter too. */
  labels: string[];
  size: (value: number) => string;
  /** A level of its timeline, and what that is called. */
  level: (value: number) => string;
  levelName: string;
  /** Only for a table of spans. */
  spans?: {
    /** What the size is, as a column and as the title of the top sites. */
    column: [string, string];
    ranking: string;
    /** Keys that the overview ranks, with their titles. */
    groups: Record<string, string>;
    /** A span takes time, and is no mere moment. */
    lasts?: boolean;
    latency?: boolean;
  };
}

const memory = { labels: ["heap", "tag"], size: units.size, level: units.size, levelName: "Live" };
const traffic = {
  size: units.size,
  level: (rate: number) => `${units.size(rate)}/s`,
  levelName: "Moved",
};
const bytes: [string, string] = ["Bytes", "The bytes that were moved"];

export const TABLES: Record<string, Table> = {
  heap: { ...memory, title: "Heap blocks", noun: "block" },
  vm: { ...memory, title: "Mappings", noun: "mapping" },
  cpu: {
    title: "CPU samples",
    noun: "sample",
    labels: [],
    size: units.nanoseconds,
    level: (rate) => `${Number((rate / 1e7).toFixed(rate < 1e8 ? 2 : 0))}%`,
    levelName: "Of a core",
    spans: {
      column: ["CPU time", "Time on the CPU"],
      ranking: "Hottest functions",
      groups: { thread: "Threads", module: "Modules" },
    },
  },
  blocked: {
    title: "Waits",
    noun: "wait",
    labels: ["reason", "lock", "waker"],
    size: units.nanoseconds,
    level: (rate) => {
      const threads = Number((rate / 1e9).toFixed(rate < 1e9 ? 3 : 1));
      return `${threads} ${threads === 1 ? "thread" : "threads"}`;
    },
    levelName: "Waiting",
    spans: {
      column: ["Waiting", "The whole length of each wait"],
      ranking: "Waiting",
      groups: { reason: "Reasons", lock: "Locks", waker: "Wakers" },
      lasts: true,
    },
  },
  io: {
    ...traffic,
    title: "I/O calls",
    noun: "call",
    labels: ["call", "file", "peer", "tag"],
    spans: {
      column: bytes,
      ranking: "Moved",
      groups: { file: "Files and connections", call: "Calls" },
      lasts: true,
      latency: true,
    },
  },
  disk: {
    ...traffic,
    title: "Disk requests",
    noun: "request",
    labels: ["call", "device"],
    spans: {
      column: bytes,
      ranking: "Moved",
      groups: { device: "Devices", call: "Requests" },
      lasts: true,
      latency: true,
    },
  },
  trace: {
    title: "Tracepoints",
    noun: "hit",
    labels: ["event"],
    size: units.count,
    level: (rate) => `${units.roughCount(rate)}/s`,
    levelName: "Hits",
    spans: {
      column: ["Hits", "How often a tracepoint was reached"],
      ranking: "Hits",
      groups: { event: "Tracepoints", thread: "Threads" },
    },
  },
};

export const LABELS = [...new Set(Object.values(TABLES).flatMap((table) => table.labels))];

export function tableOf({ state }: Page): Table {
  return Object.entries(TABLES).find(([name]) => name === state.table)?.[1] ?? TABLES.heap;
}
