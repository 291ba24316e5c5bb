// A part of the page that is built from replies, with its loading and error states.

import { button, h, replace, type Child } from "./dom";
import { hideTip } from "./labels";
import { asker, type Ask } from "./server";

const PATIENCE = 300; // milliseconds before, and between, reports of progress

const loading = new Set<Panel>();

export function isLoading(): boolean {
  return loading.size > 0;
}

export class Panel {
  readonly element: HTMLElement;
  private readonly content = h("div", { class: "content" });
  private readonly status = h("div", { class: "status", role: "status" });
  private signature = "";
  private controller?: AbortController;

  constructor(id: string, label: string) {
    this.element = h(
      "section",
      { id, class: "panel", "aria-label": label },
      this.content,
      this.status,
    );
  }

  /** Builds it anew, unless `inputs` are as before. The old content stays until then. */
  show(inputs: unknown, build: (ask: Ask) => Promise<Child>): void {
    const signature = JSON.stringify(inputs);
    if (signature === this.signature) return;
    this.signature = signature;
    this.controller?.abort();
    this.controller = new AbortController();
    void this.load(build, this.controller.signal);
  }

  private async load(build: (ask: Ask) => Promise<Child>, signal: AbortSignal): Promise<void> {
    this.setBusy(true);
    const timer = setInterval(() => void this.tellProgress(), PATIENCE);
    const content = await build(asker(signal)).catch((error: Error) =>
      h(
        "div",
        { class: "message error", role: "alert" },
        h("strong", {}, "No answer"),
        h("p", {}, error.message.charAt(0).toUpperCase() + error.message.slice(1)),
        button("Go back", () => history.back()),
      ),
    );
    clearInterval(timer);
    if (signal.aborted) return;
    hideTip();
    replace(this.content, content);
    this.setBusy(false);
    const sought = this.content.querySelector<HTMLElement>(".sought");
    if (sought && document.activeElement === document.body) sought.focus();
  }

  private setBusy(busy: boolean): void {
    loading[busy ? "add" : "delete"](this);
    this.element.setAttribute("aria-busy", String(busy));
    this.status.textContent = "";
  }

  private async tellProgress(): Promise<void> {
    const percent = await asker()("progress").catch(() => 0);
    if (loading.has(this))
      this.status.textContent = `Reading the tape… ${percent % 100 ? `${percent}%` : ""}`;
  }
}
