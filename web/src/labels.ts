// Names and figures as elements, and the tip that follows the pointer.

import { classes, h, replace, type Child } from "./dom";
import type { Call, Column, Figures, Totals } from "./replies";
import type { Page } from "./state";
import * as units from "./units";
import { columnWords, figure, isChange, shownColumns, write } from "./words";

/** Where room is short, the scopes give way before the function's own name does. */
export function functionName(name: string): HTMLElement {
  const scope = /^.*(::|\+(?=0x))/.exec(name.replace(/::(operator|\{).*$/, ""))?.[0] ?? "";
  return h(
    "span",
    { class: "name" },
    scope && h("span", { class: "scope" }, h("bdi", { dir: "ltr" }, scope)),
    h("span", { class: "own" }, name.slice(scope.length)),
  );
}

export function baseName(path: string): string {
  return path.replace(/^.*[\\/]/, "");
}

export function place(call: Partial<Call>): string {
  if (call.file) return call.line ? `${call.file}:${call.line}` : call.file;
  return call.module && !call.name?.startsWith(`${call.module}+`) ? call.module : "";
}

export function callLabel(call: Call): HTMLElement {
  return h(
    "span",
    { class: "call", title: `${call.name}  ${place(call)}` },
    functionName(call.name),
    h("span", { class: "place" }, place(call)),
  );
}

/** `share` draws a bar behind it. */
export function figureCell(
  page: Page,
  column: Column,
  value: number,
  share?: number,
  tag: "td" | "span" = "td",
): HTMLElement {
  const tone = value === 0 ? "zero" : isChange(page, column) && (value > 0 ? "gain" : "loss");
  return h(
    tag,
    {
      class: classes("figure", tone, share !== undefined && "barred"),
      style: share === undefined ? undefined : `--share:${Math.min(Math.abs(share), 1) || 0}`,
      title: units.count(value),
      "data-column": column,
      "data-value": value,
    },
    value === 0 ? "–" : write(page, column, value),
  );
}

export function figureList(page: Page, totals: Totals, figures: Figures): HTMLElement {
  return h(
    "dl",
    { class: "figures" },
    shownColumns(page, totals).map((column) => {
      const value = figure(totals, figures, column);
      const whole = figure(totals, totals.total, column);
      return (
        value !== 0 &&
        h(
          "div",
          {},
          h("dt", {}, columnWords(page, column)[0]),
          h(
            "dd",
            {},
            figureCell(page, column, value, undefined, "span"),
            h("span", { class: "place" }, !isChange(page, column) && units.percent(value, whole)),
          ),
        )
      );
    }),
  );
}

const tip = h("div", { class: "tip", role: "tooltip", hidden: true });
document.body.append(tip);

export function showTip(x: number, y: number, content: Child): void {
  replace(tip, content);
  tip.hidden = false;
  const gap = 14;
  const left = x + gap + tip.offsetWidth < innerWidth ? x + gap : x - gap - tip.offsetWidth;
  const top = y + gap + tip.offsetHeight < innerHeight ? y + gap : y - gap - tip.offsetHeight;
  tip.style.translate = `${Math.max(left, 0)}px ${Math.max(top, 0)}px`;
}

export function hideTip(): void {
  tip.hidden = true;
}

/** Shows the tip under the pointer, and at the keyboard's focus. */
export function withTip(element: HTMLElement, content: () => Child): HTMLElement {
  element.addEventListener("pointermove", (event) => {
    event.stopPropagation();
    showTip(event.clientX, event.clientY, content());
  });
  element.addEventListener("focus", () => {
    const box = element.getBoundingClientRect();
    if (element.matches(":focus-visible")) showTip(box.left, box.top + 10, content());
  });
  element.addEventListener("pointerleave", hideTip);
  element.addEventListener("blur", hideTip);
  return element;
}
