// The command that prints what a view shows.

import { FILTERS, type Page } from "./state";
import { hasHistory, measure } from "./words";

/** A control character that is pasted into a terminal acts as a key. */
function quote(text: string, shell: string): string {
  const word = text.replace(/\p{Cc}/gu, "?");
  if (shell === "posix")
    return /^[\w./:,+=-]+$/.test(word) ? word : `'${word.replace(/'/g, "'\\''")}'`;
  // No quoting hides these from both cmd and PowerShell.
  const harmless = word.replace(/["%!`\u201c-\u201e]|\$(?![|)]|$)/g, "?");
  return /^[\w.\\/:+=-]+$/.test(word) ? word : `"${harmless.replace(/\\+$/, "$&$&")}"`;
}

/** `shape` holds the view's own options. */
export function commandFor(page: Page, shape: string[]): string {
  const { about } = page;
  const newAlone =
    shape.includes("--group-by") && shape.includes("--sort") && measure(page).startsWith("new_");
  const old = newAlone ? undefined : about.old;
  const state =
    newAlone && !page.state.leaked ? { ...page.state, at: page.state.at ?? "end" } : page.state;
  const tapes = [old, about.tape].flatMap((tape) => (tape ? [tape.path.replace(/^-/, "./-")] : []));
  const filter = FILTERS.flatMap((name) => {
    const value = state[name];
    return !value ? [] : name === "leaked" ? ["--leaked"] : [`--${name}`, value];
  });
  const fixed = about.fixed.flatMap(([name, value]) => [`--${name}`, value]);
  return ["heaptape", old ? "diff" : "report", ...tapes, ...filter, ...fixed, ...shape]
    .map((word) => quote(word, about.shell))
    .join(" ");
}

/** Where the command cannot print quite what the view shows. */
export function caveatFor(page: Page, shape: string[]): string {
  const { tape } = page.about;
  if (tape.grows && (tape.extent === "ring" || !hasHistory(page)))
    return "once the recording has ended";
  if (page.state.focus && shape.length === 0) return "prints the tree under that function";
  return page.state.invert && shape.some((word) => word.includes("stack,"))
    ? "prints whole stacks, not inverted"
    : "";
}

/** A pattern for exactly this text. What a shell might expand is written by its code. */
export function literal(text: string): string {
  return text
    .replace(/[\\^.*+?()[\]{}|]/g, "\\$&")
    .replace(/["%!`$]/g, (letter) => `\\x${letter.charCodeAt(0).toString(16)}`);
}
