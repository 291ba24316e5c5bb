// What was recorded, and all that makes its figures less than exact.

import { NO_DETAILS } from "./details";
import { button, h, type Child } from "./dom";
import { baseName } from "./labels";
import type { Crash, Recording } from "./replies";
import { isOffline } from "./server";
import { go, type Page } from "./state";
import * as units from "./units";

const SHORTCUTS = [
  ["1 to 7", "Choose a view"],
  ["/", "Filter by text in stacks"],
  ["f", "Search the flame graph"],
  ["i", "Invert: callers or callees"],
  ["c", "Copy the view as a command"],
  ["t", "Light or dark"],
  ["Esc", "Close the side panel, zoom out, or clear the window"],
  ["← → on the timeline", "Move the window; with Shift, move its end"],
  ["↑ ↓ ← →", "Walk the table, the flame graph or the treemap"],
  ["Enter", "Show a function's details; in a picture, zoom"],
  ["d", "Show a function's details"],
  ["h", "Expand the hottest path"],
  ["b", "List a branch's single blocks or spans"],
];

const help = h(
  "dialog",
  { "aria-label": "Keys" },
  h("h2", {}, "Keys"),
  h(
    "table",
    {},
    SHORTCUTS.map(([keys, effect]) =>
      h("tr", {}, h("th", {}, h("kbd", {}, keys)), h("td", {}, effect)),
    ),
  ),
  button("Close", () => help.close()),
);
document.body.append(help);

export function showHelp(): void {
  help.showModal();
}

function setTheme(theme: string | null): void {
  if (theme) document.documentElement.dataset.theme = theme;
}

// A page that is opened from a file may be denied its storage.
function stored(theme?: string): string | null {
  try {
    if (theme) localStorage.setItem("theme", theme);
    return localStorage.getItem("theme");
  } catch {
    return theme ?? null;
  }
}

setTheme(stored() ?? (matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light"));

export function switchTheme(): void {
  setTheme(stored(document.documentElement.dataset.theme === "dark" ? "light" : "dark"));
}

function badges(tape: Recording, table: string): Child {
  const badge = (text: string, title: string, tone = ""): HTMLElement =>
    h("span", { class: `badge ${tone}`, title }, text);
  return [
    tape.grows && badge("Recording", "The page follows the tape as it grows", "running"),
    tape.incomplete.includes(table) && badge("Incomplete", "Events may be missing", "bad"),
    tape.sample > 0 &&
      table === "heap" &&
      badge("Estimated", `From one sample in ${units.size(tape.sample)}, on average`, "bad"),
    tape.extent === "ring" && badge("Ring", tape.cause ?? "Only the newest history is kept"),
    (tape.extent === "live" || tape.extent === "snapshot") &&
      badge("Live blocks only", "The tape holds no freed blocks"),
  ];
}

function crashWords({ thread, time, cause, dump, stack }: Crash, hasStack: boolean): Child {
  return [
    `${thread.name} (${thread.number}) crashed at ${units.time(time)} with ${cause}. `,
    dump && `Its dump is ${dump}. `,
    hasStack &&
      button("Show its stack", () => go({ ...NO_DETAILS, calls: String(stack) }), {
        class: "quiet",
      }),
  ];
}

function notices(tape: Recording, table: string, prefix: string, hasStacks: boolean): Child {
  const notice = (words: Child): Child => h("p", { class: "notice", role: "note" }, prefix, words);
  return [
    tape.crashes.map((crash) => notice(crashWords(crash, hasStacks))),
    tape.crash_count > tape.crashes.length &&
      notice(`${units.count(tape.crash_count)} crashes in all. 'heaptape report' lists them.`),
    tape.warnings.filter(({ tables }) => tables.includes(table)).map(({ text }) => notice(text)),
  ];
}

export function header({ about: { tape, old }, state }: Page): Child {
  const table = state.table ?? "heap";
  const facts = [
    units.time(tape.duration),
    tape.processes > 1 && units.amount(tape.processes, "process", "processes"),
    tape.threads !== undefined && units.amount(tape.threads, "thread"),
  ];
  return [
    h(
      "div",
      { class: "title" },
      h("span", { class: "brand" }, "heaptape"),
      h("h1", {}, old && [baseName(old.path), " → "], baseName(tape.path)),
      old && badges({ ...old, extent: "whole" }, table),
      badges(tape, table),
      isOffline &&
        h(
          "span",
          {
            class: "badge",
            title: "For windows, filters and source lines, " + "open the tape with 'heaptape view'",
          },
          "Exported page",
        ),
      h("code", { title: tape.command }, tape.command),
      h("span", { class: "facts" }, facts.filter(Boolean).join(" · ")),
      button("Theme", switchTheme, { class: "quiet", title: "Light or dark (t)" }),
      button("Keys", showHelp, { class: "quiet", title: "Keyboard use (?)" }),
    ),
    h(
      "div",
      { class: "notices" },
      old && notices(old, table, `${baseName(old.path)}: `, false),
      notices(tape, table, old ? `${baseName(tape.path)}: ` : "", !old && !isOffline),
    ),
  ];
}
