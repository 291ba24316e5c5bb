// Draws the timeline's lanes: live bytes, resident size and the rate of allocation.

import { svg, type Child } from "./dom";
import type { Timeline } from "./replies";
import { TABLES, type Table } from "./tables";
import * as units from "./units";

export const LEFT = 74;
export const RIGHT = 14;
const TOP = 18;
const MAIN = 112;
const STRIP = 24;
const GAP = 6;
const AXIS = 20;
/** A resident size above this many times the peak would flatten the live bytes. */
const SHARED_SCALE = 1.6;
const MINUTE = 60e6;
const LONG_STEPS = [0.25, 0.5, 1, 2, 5, 10, 15, 30, 60, 120, 360, 720, 1440];

interface Lane {
  top: number;
  height: number;
  most: number;
}

function roundStep(least: number): number {
  const power = 10 ** Math.floor(Math.log10(Math.max(least, 1)));
  return power * ([1, 2, 5].find((factor) => factor * power >= least) ?? 10);
}

function timeStep(least: number): number {
  if (least <= 10e6) return roundStep(least);
  const day = 1440 * MINUTE;
  return (
    MINUTE * (LONG_STEPS.find((step) => step * MINUTE >= least) ?? 0) ||
    day * roundStep(least / day)
  );
}

export function layerColour(timeline: Timeline, index: number): string {
  return `var(--layer-${timeline.layers?.[index].name === undefined ? "rest" : index})`;
}

export class Chart {
  readonly from: number;
  readonly to: number;
  readonly top = TOP;
  bottom = TOP + MAIN;
  private readonly main: Lane;
  private readonly sharesScale: boolean;

  constructor(
    readonly line: Timeline,
    readonly old: Timeline | undefined,
    readonly width: number,
    readonly table: Table,
  ) {
    this.from = Math.min(line.from, old?.from ?? Infinity);
    this.to = Math.max(line.to, old?.to ?? 0, this.from + 1);
    const peak = Math.max(line.peak, old?.peak ?? 0, 1);
    const resident = Math.max(0, ...(line.resident ?? []));
    this.sharesScale = !table.spans && resident <= SHARED_SCALE * peak;
    this.main = { top: TOP, height: MAIN, most: Math.max(peak, this.sharesScale ? resident : 0) };
  }

  x(time: number): number {
    const share = Math.min(Math.max((time - this.from) / (this.to - this.from), 0), 1);
    return LEFT + share * (this.width - LEFT - RIGHT);
  }

  /** Rounded to what a pixel can tell. */
  timeAt(x: number): number {
    const perPixel = (this.to - this.from) / (this.width - LEFT - RIGHT);
    const grain = 10 ** Math.floor(Math.log10(Math.max(perPixel, 1)));
    const time = Math.round((this.from + (x - LEFT) * perPixel) / grain) * grain;
    return Math.min(Math.max(time, this.from), this.to);
  }

  draw(): SVGElement {
    const { line, old, main } = this;
    const resident = line.resident;
    const lanes = [
      this.grid(),
      this.layers(),
      svg("path", { class: "live", d: this.path(line, line.live, main) }),
      old && svg("path", { class: "old", d: this.path(old, old.live, main) }),
      resident &&
        (this.sharesScale
          ? svg("path", { class: "resident", d: this.path(line, resident, main) })
          : this.strip("resident", resident, "resident", units.size)),
      line.beside &&
        this.strip("beside", line.beside.live, line.beside.table, TABLES[line.beside.table].level),
      line.rate &&
        this.strip(
          "rate",
          line.rate,
          `${this.table.spans ? this.table.noun : "call"}s/s`,
          units.roughCount,
        ),
    ];
    return svg(
      "svg",
      { width: this.width, height: this.bottom + AXIS, "aria-hidden": true },
      lanes,
      this.axis(),
      this.flags(),
    );
  }

  private y(lane: Lane, value: number): number {
    return lane.top + lane.height * (1 - value / lane.most);
  }

  private path(line: Timeline, values: number[], lane: Lane): string {
    const edge = (step: number): string =>
      this.x(line.from + ((line.to - line.from) * step) / values.length).toFixed(1);
    return values
      .map(
        (value, step) =>
          `${step ? "V" : `M${edge(0)},`}${this.y(lane, value).toFixed(1)}H${edge(step + 1)}`,
      )
      .join("");
  }

  private area(values: number[], lane: Lane): string {
    return `${this.path(this.line, values, lane)}V${this.y(lane, 0)}H${this.x(this.line.from)}Z`;
  }

  private layers(): Child {
    let sums = this.line.live.map(() => 0);
    const areas = (this.line.layers ?? []).map((layer, index) => {
      sums = sums.map((sum, step) => sum + layer.live[step]);
      return svg("path", { d: this.area(sums, this.main), fill: layerColour(this.line, index) });
    });
    const whole = svg("path", { class: "whole", d: this.area(this.line.live, this.main) });
    return [whole, areas.reverse()];
  }

  private label(y: number, text: string): SVGElement {
    return svg("text", { x: LEFT - 8, y: y + 4, "text-anchor": "end" }, text);
  }

  private grid(): Child {
    const isBytes = !this.table.spans || this.table.spans.latency;
    const unit = !isBytes ? 1 : 1024 ** Math.floor(Math.log2(Math.max(this.main.most / 4, 1)) / 10);
    const round = roundStep(this.main.most / 4 / unit);
    const step = unit * (round < 200 || !isBytes ? round : 2 ** Math.ceil(Math.log2(round))); // 1 MiB is round
    return Array.from({ length: Math.floor(this.main.most / step) + 1 }, (_, index) => {
      const y = this.y(this.main, index * step);
      return [
        svg("line", { class: "grid", x1: LEFT, x2: this.width - RIGHT, y1: y, y2: y }),
        index > 0 && this.label(y, units.plain(this.table.level(index * step))),
      ];
    });
  }

  private strip(
    name: string,
    values: number[],
    title: string,
    write: (value: number) => string,
  ): Child {
    const lane = { top: this.bottom + GAP, height: STRIP, most: Math.max(1, ...values) };
    this.bottom += GAP + STRIP;
    return [
      svg("path", { class: `strip ${name}`, d: this.area(values, lane) }),
      this.label(lane.top + 5, write(lane.most)),
      this.label(lane.top + 17, title),
    ];
  }

  private axis(): Child {
    const step = timeStep(((this.to - this.from) * 110) / this.width);
    const ticks: Child[] = [];
    for (let time = Math.ceil(this.from / step) * step; time <= this.to; time += step) {
      const x = this.x(time);
      const exact = units
        .writeTime(time)
        .replace(/[a-z]+/, " $&")
        .replace("us", "µs");
      const text = step < 1e6 || (time >= 3600e6 && step < MINUTE) ? exact : units.time(time);
      ticks.push(
        svg("line", { class: "tick", x1: x, x2: x, y1: this.bottom, y2: this.bottom + 4 }),
        x < this.width - 2 * RIGHT &&
          svg(
            "text",
            { x, y: this.bottom + 16, "text-anchor": "middle" },
            time ? units.plain(text) : "0",
          ),
      );
    }
    return ticks;
  }

  /** The peak and the marks. A label that would cover an earlier one is left to the tip. */
  private flags(): Child {
    const taken: [number, number][] = [];
    const flag = (time: number, text: string, name: string): Child => {
      const x = this.x(time);
      const length = 6.2 * text.length + 8;
      const start = x + length > this.width ? x - length : x;
      const fits = taken.every(([left, right]) => start > right || start + length < left);
      if (fits) taken.push([start, start + length]);
      return svg(
        "g",
        { class: name },
        svg("line", { x1: x, x2: x, y1: 3, y2: TOP + MAIN }),
        fits &&
          svg(
            "text",
            { x: start < x ? x - 4 : x + 4, y: 12, "text-anchor": start < x ? "end" : "start" },
            text,
          ),
      );
    };
    const { peak, peak_time, marks } = this.line;
    const word = this.table.spans ? "highest" : "peak"; // the moment `peak` is always the heap's
    return [
      peak > 0 && flag(peak_time, `${word} ${this.table.level(peak)}`, "peak"),
      marks.map((mark) => flag(mark.time, mark.label.slice(0, 30), "mark")),
    ];
  }
}
