// What the server answers, by topic. src/view writes these. Times are microseconds.

export type Column =
  | "count"
  | "size"
  | "impact"
  | "peak"
  | "leaked"
  | "leaked_count"
  | "short_lived"
  | "growth"
  | "runtime_kept"
  | "runtime_kept_count"
  | "latency"
  | "new_size"
  | "new_count";

/** In the order of `Totals.columns`, without the last zeros. */
export type Figures = number[];

export interface Totals {
  /** Null for each that the tape cannot tell. */
  columns: (Column | null)[];
  total: Figures;
}

export interface Call {
  name: string;
  /** An id, which is also that of its branch in an inverted tree. A remark has none. */
  function?: string;
  file?: string;
  line?: number;
  module?: string;
}

export interface Crash {
  time: number;
  cause: string;
  thread: { name: string; number?: number };
  stack: number;
  dump?: string;
}

export interface Recording {
  path: string;
  command: string;
  duration: number;
  processes: number;
  threads?: number;
  extent: "whole" | "ring" | "live" | "snapshot";
  cause?: string;
  sample: number;
  grows: boolean;
  tables: string[];
  warnings: { text: string; tables: string[] }[];
  /** The tables in which events may be missing. */
  incomplete: string[];
  /** The first few. */
  crashes: Crash[];
  crash_count: number;
  owners: Record<string, string[]>;
}

export interface About {
  generation: number;
  shell: "posix" | "windows";
  tape: Recording;
  old?: Recording;
  /** The filter that the command line gave, and its options that the page cannot change. */
  start: Record<string, string>;
  fixed: [string, string][];
}

export interface Site extends Call {
  figures: Figures;
  callers: Call[];
}

export interface Ranking {
  sites: Site[];
  count: number;
  sum: number;
}

export interface Overview extends Totals {
  peak_time: number;
  rankings: Partial<Record<Column | "gained" | "released", Ranking>>;
  /** Modules without symbols. */
  nameless: string[];
}

export interface Mark {
  label: string;
  moment: string;
  time: number;
}

export interface Span {
  from: number;
  to: number;
}

/** Each list of numbers has one for each step. */
export interface Timeline extends Span {
  peak: number;
  peak_time: number;
  live: number[];
  /** The last has no name, and sums all other sites. */
  layers?: (Partial<Call> & { live: number[] })[];
  rate?: number[];
  resident?: number[];
  /** The heap beside a table of spans, or the CPU beside one of memory. */
  beside?: { table: string; live: number[] };
  marks: Mark[];
}

export interface BranchNode extends Partial<Call> {
  id: string;
  /** An index. The first node is the root, and a parent comes before its children. */
  parent: number;
  /** The magnitudes of the column that was sorted by. */
  weight: number;
  figures: Figures;
  /** Its key, unless that is the stack. */
  key?: string;
  /** The id of a process or thread. */
  number?: number;
  /** How many siblings it sums, if it stands for the rest of them. */
  others?: number;
  /** It has children, which were not sent. */
  closed?: boolean;
  recursive?: boolean;
}

export interface Branches extends Totals {
  nodes: BranchNode[];
  /** There was no room for more. */
  full: boolean;
}

export interface Block {
  address?: string;
  size: number;
  copies: number;
  type: string;
  born: number;
  lifetime: number;
  freed: boolean;
  stack: number;
  site: Call;
  thread?: { name: string; number?: number };
  /** Of a span: its nanoseconds, its labels by key, and the number of its waker's stack. */
  length?: number;
  labels?: Record<string, string>;
  waker_stack?: number;
  /** Of a call or a request that failed. */
  error?: number;
}

export interface Neighbours {
  count: number;
  items: (Call & { figures: Figures; signature?: string })[];
}

export interface Source {
  path: string;
  line: number;
  first: number;
  text: string[];
  /** Why there is no text. */
  absent?: string;
}

export interface FunctionDetails extends Totals {
  figures: Figures;
  callers: Neighbours;
  callees: Neighbours;
  lines: Neighbours;
  variants: Neighbours;
  source?: Source;
}

export interface Replies {
  tape: About;
  overview: Overview;
  /** Empty where the tape has no history. */
  timeline: Timeline | { live?: undefined };
  window: Span;
  branches: Branches;
  blocks: { count: number; size: number; blocks: Block[] };
  stack: { calls: Call[]; depth: number };
  function: FunctionDetails;
  progress: number;
}
