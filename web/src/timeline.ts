// The timeline, on which dragging or the arrow keys choose the window.

import { Chart, layerColour, LEFT, RIGHT } from "./chart";
import { button, h, onKey, type Child } from "./dom";
import { baseName, functionName, hideTip, showTip } from "./labels";
import type { Span, Timeline } from "./replies";
import { isOffline, type Ask } from "./server";
import { filterOf, isFiltered, go, link, NO_BRANCHES, type Page } from "./state";
import { tableOf, TABLES } from "./tables";
import * as units from "./units";
import { hasHistory } from "./words";

const SNAP = 5; // pixels, to a mark or an edge
const LEAST_DRAG = 3;
const KEY_STEPS = 20;

/** A mistaken window covers everything here, and the main view says what is wrong with it. */
async function windowOf({ state }: Page, chart: Chart, ask: Ask): Promise<Span> {
  const { table, from, to } = state;
  const found = (from ?? to) ? await ask("window", { table, from, to }).catch(() => chart) : chart;
  return { from: from ? found.from : chart.from, to: to ? found.to : chart.to };
}

function momentAt(chart: Chart, page: Page, x: number): string | undefined {
  const time = chart.timeAt(x);
  const mark = chart.line.marks.find((one) => Math.abs(chart.x(one.time) - x) <= SNAP);
  if (!page.state.span && (time === chart.from || time === chart.to)) return undefined;
  return mark?.moment ?? units.writeTime(time);
}

function swatch(colour: string, shape = ""): HTMLElement {
  return h("i", { class: `swatch ${shape}`, style: `--colour:${colour}` });
}

function readings(chart: Chart, x: number): Child {
  const { line, old, table } = chart;
  const time = chart.timeAt(x);
  const at = (from: Timeline, values: number[]): number =>
    values[Math.floor(((time - from.from) * values.length) / (from.to - from.from + 1))] ?? 0;
  const row = (label: Child, value: string): HTMLElement =>
    h("div", { class: "reading" }, label, h("b", {}, value));
  return [
    h("strong", {}, units.time(time)),
    line.marks
      .filter((mark) => Math.abs(chart.x(mark.time) - x) <= SNAP)
      .slice(0, 5)
      .map((mark) => row("Mark", mark.label)),
    row(table.spans ? table.levelName : "Live, at most", table.level(at(line, line.live))),
    line.layers?.map(
      (layer, index) =>
        at(line, layer.live) > 0 &&
        row(
          [swatch(layerColour(line, index)), functionName(layer.name ?? "other sites")],
          table.level(at(line, layer.live)),
        ),
    ),
    old && row(`${table.levelName} in the old tape`, table.level(at(old, old.live))),
    line.beside &&
      row(
        TABLES[line.beside.table].title,
        TABLES[line.beside.table].level(at(line, line.beside.live)),
      ),
    line.resident && row("Resident", units.size(at(line, line.resident))),
    line.rate &&
      row(table.spans ? table.title : "Allocations", `${units.roughCount(at(line, line.rate))}/s`),
  ];
}

function allowSelection(page: Page, chart: Chart, chosen: Span, area: HTMLElement): void {
  const { from, to } = page.state;
  const edges = [chart.x(chosen.from), chart.x(chosen.to)];
  const shade = h("div", { class: "window", hidden: !from && !to });
  const cover = (one: number, other: number): void => {
    const [left, right] = [one, other].map((x) => chart.x(chart.timeAt(x))).sort((a, b) => a - b);
    shade.style.cssText = `left:${left - LEFT}px;width:${right - left}px`;
  };
  cover(edges[0], edges[1]);
  const size = `left:${LEFT}px;right:${RIGHT}px;top:${chart.top}px;height:${chart.bottom - chart.top}px`;
  area.append(h("div", { class: "plot", style: size }, shade));
  if (isOffline || page.about.old || !hasHistory(page)) return;

  const choose = (one: number, other: number, isSmallStep = false): void =>
    go(
      {
        from: momentAt(chart, page, Math.min(one, other)),
        to: momentAt(chart, page, Math.max(one, other)),
      },
      isSmallStep,
    );
  const xOf = (event: PointerEvent): number => event.clientX - area.getBoundingClientRect().left;
  let anchor: number | undefined;
  area.classList.add("selects");
  area.addEventListener("pointerdown", (event) => {
    if (event.button !== 0) return;
    const edge = shade.hidden ? -1 : edges.findIndex((x) => Math.abs(x - xOf(event)) <= SNAP);
    anchor = edge < 0 ? xOf(event) : edges[1 - edge];
    area.setPointerCapture(event.pointerId);
  });
  area.addEventListener("pointermove", (event) => {
    if (anchor === undefined) return;
    shade.hidden = false;
    cover(anchor, xOf(event));
  });
  area.addEventListener("pointerup", (event) => {
    const start = anchor;
    anchor = undefined;
    if (start === undefined) return;
    if (Math.abs(xOf(event) - start) >= LEAST_DRAG) choose(start, xOf(event));
    else if (from ?? to) go({ from: undefined, to: undefined });
    else shade.hidden = true;
  });

  const [first, last] = [chart.x(chart.from), chart.x(chart.to)];
  const nudge = (direction: number, onlyEnd: boolean): void => {
    const step = (direction * (last - first)) / KEY_STEPS;
    const shift = Math.min(Math.max(step, first - edges[0]), last - edges[1]);
    if (shade.hidden) choose(first, first + 2 * Math.abs(step));
    else if (onlyEnd) choose(edges[0], Math.max(edges[1] + step, edges[0] + LEAST_DRAG), true);
    else choose(edges[0] + shift, edges[1] + shift, true);
  };
  area.tabIndex = 0;
  area.addEventListener("keydown", (event) =>
    onKey(event, {
      ArrowLeft: () => nudge(-1, event.shiftKey),
      ArrowRight: () => nudge(1, event.shiftKey),
    }),
  );
}

function legend(page: Page, chart: Chart, chosen: Span): HTMLElement {
  const { line } = chart;
  const { from, to, span } = page.state;
  const zoom = [chosen.from, chosen.to].map(units.writeTime).join("..");
  const selects = !isOffline && !page.about.old && hasHistory(page);
  return h(
    "div",
    { class: "legend", style: `padding-left:${LEFT}px` },
    line.layers?.map(
      (layer, index) =>
        layer.live.some(Boolean) &&
        h(
          "a",
          {
            title: layer.name,
            href:
              layer.function &&
              link({
                ...NO_BRANCHES,
                view: "table",
                keys: undefined,
                invert: "1",
                hot: layer.function,
                function: layer.function,
                line: undefined,
                calls: undefined,
              }),
          },
          swatch(layerColour(line, index)),
          functionName(layer.name ?? "other sites"),
        ),
    ),
    page.about.old &&
      chart.old &&
      h(
        "a",
        {},
        swatch("var(--ink)", "dashed"),
        `${chart.table.spans ? "" : "live "}in ${baseName(page.about.old.path)}`,
      ),
    line.resident && h("a", {}, swatch("var(--dim)", "dashed"), "resident"),
    h(
      "span",
      { class: "actions" },
      !line.layers &&
        isFiltered(page.state) &&
        h("span", { class: "hint" }, `All ${chart.table.noun}s, whatever the filter`),
      selects && !from && !to && h("span", { class: "hint" }, "Drag to select a window"),
      selects &&
        (from ?? to) &&
        span !== zoom &&
        button("Zoom to window", () => go({ span: zoom }), { class: "quiet" }),
      span && button("Zoom out", () => go({ span: undefined }), { class: "quiet" }),
    ),
  );
}

export async function timeline(page: Page, width: number, ask: Ask): Promise<Child> {
  const [from, to] = page.state.span?.split("..") ?? [];
  const parameters = { ...filterOf(page.state), from, to, type: undefined };
  const line = await ask("timeline", parameters);
  if (!line.live) return undefined;
  const old = page.about.old && (await ask("timeline", { ...parameters, old: "1" }));
  const chart = new Chart(line, old?.live ? old : undefined, width, tableOf(page));
  const area = h(
    "div",
    {
      class: "chart",
      "data-key": "chart",
      role: "group",
      onpointerleave: hideTip,
      "aria-label": `${chart.table.spans ? chart.table.title : "Live bytes"} over time. The peak is ${chart.table.level(line.peak)}.`,
      onpointermove: (event) =>
        showTip(
          event.clientX,
          event.clientY,
          readings(chart, event.clientX - area.getBoundingClientRect().left),
        ),
    },
    chart.draw(),
  );
  const chosen = await windowOf(page, chart, ask);
  allowSelection(page, chart, chosen, area);
  return [area, legend(page, chart, chosen)];
}
