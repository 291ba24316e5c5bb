// Puts the page together, and keeps it in step with its state and with a growing tape.

import "./styles/theme.css";
import "./styles/page.css";
import "./styles/views.css";
import { caveatFor, commandFor } from "./command";
import { details, NO_DETAILS } from "./details";
import { button, h, message, onKey, replace } from "./dom";
import { chips, FilterForm, tableChoice } from "./filters";
import { header, showHelp, switchTheme } from "./header";
import { baseName } from "./labels";
import { isLoading, Panel } from "./panel";
import type { About } from "./replies";
import { asker, forgetReplies, isOffline } from "./server";
import { filterOf, go, link, state, watchState, type Page } from "./state";
import { timeline } from "./timeline";
import { blocks } from "./views/blocks";
import { flame } from "./views/flame";
import { lifetimes, runs, sizes } from "./views/histograms";
import { overview } from "./views/overview";
import { table } from "./views/table";
import { treemap } from "./views/treemap";
import { invertStacks, titleOf, type View } from "./views/view";

const VIEWS = [overview, table, flame, treemap, sizes, lifetimes, runs, blocks];
const FOLLOWING_STEP = 1000; // milliseconds

class Application {
  private readonly head = h("header");
  private readonly tabs = h("nav", { class: "tabs", "aria-label": "Views" });
  private readonly chips = h("div", { class: "chips" });
  private readonly controls = h("div", { class: "toolbar", id: "controls" });
  private readonly command = h("code", { id: "command" });
  private readonly caveat = h("span", { class: "hint", id: "caveat" });
  private readonly copier = button("Copy as command", () => void this.copy(), { id: "copy" });
  private readonly timeline = new Panel("timeline", "Timeline");
  private readonly main = new Panel("view", "View");
  private readonly details = new Panel("details", "Details");
  private readonly form: FilterForm;

  constructor(private about: About) {
    this.form = new FilterForm(() => this.page());
    document.body.append(
      this.head,
      this.timeline.element,
      h("div", { class: "menu" }, this.tabs, !isOffline && this.form.element),
      this.chips,
      h(
        "main",
        {},
        h("div", { class: "column" }, this.controls, this.main.element),
        this.details.element,
      ),
      h("footer", {}, this.copier, this.command, this.caveat),
    );
    const [firstTable] = about.tape.tables;
    watchState({ table: firstTable === "heap" ? undefined : firstTable }, about.start, () =>
      this.update(),
    );
    new ResizeObserver(() => requestAnimationFrame(() => this.fillPanels())).observe(
      this.main.element,
    );
    addEventListener("keydown", (event) => this.takeKey(event));
    void this.follow();
  }

  private page(): Page {
    return { about: this.about, state: state() };
  }

  private views(): View[] {
    return VIEWS.filter((view) => !view.isAbsent?.(this.page()));
  }

  private view(): View {
    return this.views().find((view) => view.name === state().view) ?? overview;
  }

  private update(): void {
    const page = this.page();
    const view = this.view();
    document.title = `${baseName(page.about.tape.path)}: ${titleOf(view, page)} - heaptape`;
    replace(this.head, header(page));
    replace(this.tabs, [
      this.views().map((one) =>
        h(
          "a",
          {
            href: link({ view: one.name, zoom: undefined }),
            "data-key": one.name,
            "aria-current": one === view ? "page" : undefined,
          },
          titleOf(one, page),
        ),
      ),
      tableChoice(page),
    ]);
    replace(this.chips, chips(page));
    replace(this.controls, view.controls?.(page));
    this.command.textContent = commandFor(page, view.options(page));
    this.caveat.textContent = caveatFor(page, view.options(page));
    this.form.update();
    this.copier.textContent = "Copy as command";
    this.details.element.hidden = isOffline || !(page.state.function ?? page.state.calls);
    this.fillPanels();
  }

  private fillPanels(): void {
    const page = this.page();
    const view = this.view();
    const { generation } = page.about;
    const { span, sort, line, calls } = page.state;
    const filter = filterOf(page.state);
    const { clientWidth: width, clientHeight: height } = this.main.element;
    const own = { ...page.state, ...NO_DETAILS, span: undefined, search: undefined };
    const follows = view === flame || view === treemap; // their clicks keep a side panel in step
    this.main.show(
      [
        generation,
        Object.entries(own)
          .filter(([, value]) => value)
          .sort(),
        follows && !!page.state.function,
        view.fitsRoom && [width, height],
      ],
      (ask) => view.build(page, ask, { width, height }),
    );
    const whole = document.body.clientWidth;
    this.timeline.show([generation, filter, span, whole], (ask) => timeline(page, whole, ask));
    if (!isOffline)
      this.details.show([generation, filter, sort, page.state.function, line, calls], (ask) =>
        details(page, ask),
      );
  }

  private async copy(): Promise<void> {
    try {
      await navigator.clipboard.writeText(this.command.textContent ?? "");
      this.copier.textContent = "Copied";
    } catch {
      getSelection()?.selectAllChildren(this.command);
      this.copier.textContent = "Selected: copy it";
    }
  }

  private stepBack(): void {
    const { calls, zoom, from, to } = state();
    if (!this.details.element.hidden || calls) go(NO_DETAILS);
    else if (zoom) go({ zoom: undefined });
    else if (from ?? to) go({ from: undefined, to: undefined });
  }

  private takeKey(event: KeyboardEvent): void {
    const target = event.target as HTMLElement;
    if (target.closest("input, select, dialog")) {
      if (event.key === "Escape" && target.matches("input")) target.blur();
      return;
    }
    onKey(event, {
      ...Object.fromEntries(
        this.views().map((view, index) => [
          index + 1,
          () => go({ view: view.name, zoom: undefined }),
        ]),
      ),
      "/": () => this.form.focus(),
      f: () => document.getElementById("search")?.focus(),
      i: () => invertStacks(this.page()),
      c: () => void this.copy(),
      t: switchTheme,
      "?": showHelp,
      Escape: () => this.stepBack(),
      ArrowDown:
        target === document.body
          ? () => this.main.element.querySelector<HTMLElement>("[tabindex='0'], a")?.focus()
          : undefined,
    });
  }

  /** It holds still while the user drags, chooses from a list, or waits for an answer. */
  private async follow(): Promise<void> {
    const isBusy = (): boolean =>
      isLoading() ||
      document.hidden ||
      !!document.querySelector("body :active, nav select:focus, #controls select:focus");
    while (!isOffline && (this.about.tape.grows || this.about.old?.grows)) {
      await new Promise((resume) => setTimeout(resume, FOLLOWING_STEP));
      const about = isBusy() ? this.about : await asker()("tape").catch(() => this.about);
      if (about.generation === this.about.generation || isBusy()) continue;
      this.about = about;
      forgetReplies();
      this.update();
    }
  }
}

asker()("tape").then(
  (about) => new Application(about),
  (error: Error) => document.body.append(message("The tape cannot be shown", error.message)),
);
