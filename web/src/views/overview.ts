// The first view: the peak, the leaks, what grows and what churns, each with its top sites.

import { detailsOf } from "../details";
import { classes, h, type Child } from "../dom";
import { baseName, callLabel, figureCell } from "../labels";
import type { Column, Overview, Ranking } from "../replies";
import { isOffline, type Ask } from "../server";
import { filterOf, isFiltered, link, NO_BRANCHES, type Page, type State } from "../state";
import { tableOf } from "../tables";
import * as units from "../units";
import { figure, hasHistory, noun, speaksOfLeaks, typesOf, write } from "../words";
import { loadTree, nameOf } from "./branches";
import { nothingSelected, type View } from "./view";

const TOP_GROUPS = 5;

interface Card {
  column: Column;
  title: string;
  note: string;
  /** What to say when no site has any. */
  none: string;
}

function cardsOf(page: Page, overview: Overview): Partial<Record<string, Card>> {
  const total = (column: Column): number => figure(overview, overview.total, column);
  const kept = page.about.tape.extent === "snapshot" ? 0 : total("runtime_kept_count");
  const changed = page.about.old ? "size" : "impact";
  const span = page.about.old ? "from the old tape to the new" : "over the window";
  const { spans } = tableOf(page);
  const all = `in ${units.amount(total("count"), noun(page))}`;
  return {
    size: { column: "size", title: spans?.ranking ?? "", note: all, none: "It is all zero." },
    latency: { column: "latency", title: "Time in I/O", note: all, none: "It is all zero." },
    gained: { column: changed, title: "Gained", note: span, none: "No site has gained." },
    released: { column: changed, title: "Shrank", note: span, none: "No site has shrunk." },
    peak: {
      column: "peak",
      title: "Peak",
      note: `at ${units.time(overview.peak_time)}`,
      none: "No bytes were alive.",
    },
    leaked: {
      column: "leaked",
      title: speaksOfLeaks(page) ? "Leaked" : "Still alive",
      note:
        `in ${units.amount(total("leaked_count") - kept, noun(page))}` +
        (kept ? `; runtimes keep another ${units.size(total("runtime_kept"))}` : ""),
      none: isFiltered(page.state)
        ? "All the selected blocks were freed."
        : speaksOfLeaks(page)
          ? "The program freed all that it allocated."
          : "Nothing is alive.",
    },
    growth: {
      column: "growth",
      title: "Growing",
      note: "where live bytes keep rising after start-up",
      none: "No stack keeps growing.",
    },
    short_lived: {
      column: "short_lived",
      title: "Churn",
      none: "Nothing is freed that soon.",
      note: `of ${units.amount(total("count"), noun(page))} are freed within 1 ms`,
    },
    count: {
      column: "count",
      title: hasHistory(page) ? "Allocations" : "Blocks alive",
      note: `of ${units.size(total("size"))} in all`,
      none: "There are none.",
    },
  };
}

function card(page: Page, overview: Overview, name: string, words: Card, ranking: Ranking): Child {
  const { column } = words;
  // With a focus, an inverted tree would start there and not at the sites.
  const shape = page.state.focus
    ? { keys: "function,stack", invert: undefined }
    : { keys: undefined, invert: "1" };
  const stacks: State = { ...NO_BRANCHES, view: "table", sort: column, ...shape };
  const sites = ranking.sites.map((site) => {
    const value = figure(overview, site.figures, column);
    const callers = site.callers.map((call) => call.name).join(" ‹ ");
    return h(
      "a",
      { class: "site", href: link({ ...stacks, hot: site.function, ...detailsOf(site) }) },
      figureCell(page, column, value, value / ranking.sum, "span"),
      h(
        "span",
        { class: "where" },
        callLabel(site),
        callers && h("span", { class: "callers", title: callers }, `from ${callers}`),
      ),
    );
  });
  return h(
    "article",
    { class: classes("card", sites.length === 0 && "empty"), "data-card": name },
    h(
      "a",
      { class: "head", href: link(stacks) },
      h("h2", {}, words.title),
      h(
        "b",
        { "data-value": ranking.sum },
        ranking.sum ? write(page, column, ranking.sum) : "None",
      ),
      h("span", { class: "hint" }, (ranking.sum !== 0 || name === "leaked") && words.note),
      ranking.count > sites.length &&
        h("span", { class: "more" }, `All ${units.count(ranking.count)} sites`),
    ),
    sites.length > 0 ? sites : h("p", { class: "hint" }, words.none),
  );
}

async function types(page: Page, ask: Ask): Promise<Child> {
  const tree = await loadTree({ ...page, state: { ...page.state, sort: "size" } }, ask, ["type"], {
    sums: "1",
  });
  return h(
    "div",
    { class: "types" },
    Object.entries(typesOf(page)).map(([type, [title, meaning]]) => {
      const figures = tree.all.find((branch) => branch.name === type)?.figures ?? [];
      const size = figure(tree, figures, "size");
      const href = link({ ...NO_BRANCHES, view: "table", keys: undefined, sort: "size", type });
      return h(
        "a",
        { class: "card", "data-type": type, href: !isOffline && href },
        h("h2", {}, title, h("span", { class: "place" }, type)),
        h("b", { "data-value": size }, tableOf(page).size(size)),
        ` in ${units.amount(figure(tree, figures, "count"), noun(page))}`,
        h("p", { class: "hint" }, meaning),
      );
    }),
  );
}

/** The top values of a key. Each leads to its stacks. */
async function groupCard(page: Page, ask: Ask, key: string, title: string): Promise<Child> {
  const tree = await loadTree({ ...page, state: { ...page.state, sort: "size" } }, ask, [key]);
  const named = tree.all[0].children.filter((branch) => !branch.others && branch.name !== "(none)");
  const stacks: State = {
    ...NO_BRANCHES,
    view: "table",
    sort: "size",
    keys: isOffline ? key : `${key},stack`,
    invert: "1",
  };
  const rows = named.slice(0, TOP_GROUPS).map((branch) => {
    const value = figure(tree, branch.figures, "size");
    return h(
      "a",
      { class: "site", href: link({ ...stacks, hot: branch.id }) },
      figureCell(page, "size", value, value / tree.all[0].weight, "span"),
      h(
        "span",
        { class: "where", title: nameOf(branch) },
        h("span", { class: "name" }, nameOf(branch)),
        h(
          "span",
          { class: "callers" },
          units.amount(figure(tree, branch.figures, "count"), noun(page)),
        ),
      ),
    );
  });
  return (
    rows.length > 0 &&
    h(
      "article",
      { class: "card", "data-card": key },
      h("a", { class: "head", href: link(stacks) }, h("h2", {}, title)),
      rows,
    )
  );
}

function sides(page: Page, overview: Overview): Child {
  const [size, count, newSize, newCount] = (
    ["size", "count", "new_size", "new_count"] as const
  ).map((column) => figure(overview, overview.total, column));
  const side = (title: string, bytes: number, text: string, blocks: string): Child =>
    h(
      "div",
      { class: "card", "data-side": title },
      h("h2", {}, title),
      h("b", { "data-value": bytes }, text),
      ` in ${blocks}`,
    );
  const moment = page.state.at ?? (page.state.leaked ? undefined : "the end");
  const when = moment ? `, ${tableOf(page).spans ? "up to" : "at"} ${moment}` : ", never freed";
  return h(
    "div",
    { class: "types" },
    side(
      `Old${when}`,
      newSize - size,
      tableOf(page).size(newSize - size),
      units.amount(newCount - count, noun(page)),
    ),
    side(`New${when}`, newSize, tableOf(page).size(newSize), units.amount(newCount, noun(page))),
    side(
      "Change",
      size,
      write(page, "size", size),
      `${write(page, "count", count)} ${noun(page)}s`,
    ),
  );
}

async function build(page: Page, ask: Ask): Promise<Child> {
  const overview = await ask("overview", filterOf(page.state));
  if (overview.total.length === 0) return nothingSelected(page);
  const cards = cardsOf(page, overview);
  const { spans } = tableOf(page);
  const hasWindow =
    (page.state.from ?? page.state.to) && hasHistory(page) && (!spans || spans.lasts);
  const groups = Object.entries(spans && !page.about.old ? spans.groups : {});
  return h(
    "div",
    { class: "scrolls overview", "data-key": "overview" },
    page.about.old ? sides(page, overview) : hasWindow && (await types(page, ask)),
    h(
      "div",
      { class: "cards" },
      Object.entries(overview.rankings).map(([name, ranking]) => {
        const words = cards[name];
        return words && card(page, overview, name, words, ranking);
      }),
      await Promise.all(groups.map(([key, title]) => groupCard(page, ask, key, title))),
    ),
    overview.nameless.length > 0 &&
      h(
        "p",
        { class: "hint" },
        `Some calls have no names, for want of symbols in ${overview.nameless.map(baseName).join(", ")}. ` +
          "'heaptape symbolize' adds them once they are at hand.",
      ),
  );
}

export const overview: View = { name: "overview", title: "Overview", build, options: () => [] };
