// The command that prints what a view shows.

import { FILTERS, type Page } from "./state";

function quote(word: string, shell: string): string {
  if (shell === "posix")
    return /^[\w./:,+=-]+$/.test(word) ? word : `'${word.replace(/'/g, "'\\''")}'`;
  // No quoting hides these from both cmd and PowerShell.
  const harmless = word.replace(/["%!`\u201c-\u201e]|\$(?![|)]|$)/g, "?");
  return /^[\w.\\/:+=-]+$/.test(word) ? word : `"${harmless.replace(/\\+$/, "$&$&")}"`;
}

/** `shape` holds the view's own options. */
export function commandFor({ about, state }: Page, shape: string[]): string {
  const tapes = [about.old, about.tape].flatMap((tape) =>
    tape ? [tape.path.replace(/^-/, "./-")] : [],
  );
  const filter = FILTERS.flatMap((name) => {
    const value = state[name];
    return !value ? [] : name === "leaked" ? ["--leaked"] : [`--${name}`, value];
  });
  const fixed = about.fixed.flatMap(([name, value]) => [`--${name}`, value]);
  return ["heaptape", about.old ? "diff" : "report", ...tapes, ...filter, ...fixed, ...shape]
    .map((word) => quote(word, about.shell))
    .join(" ");
}

/** A pattern for exactly this text. What a shell might expand is written by its code. */
export function literal(text: string): string {
  return text
    .replace(/[\\^.*+?()[\]{}|]/g, "\\$&")
    .replace(/["%!`$]/g, (letter) => `\\x${letter.charCodeAt(0).toString(16)}`);
}
