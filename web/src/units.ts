// Sizes, times and counts, as the command line writes them.

const SIZES = ["B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"];

function threeDigits(value: number): string {
  return value.toFixed(value < 9.995 ? 2 : value < 99.95 ? 1 : 0);
}

export function count(value: number): string {
  return value.toLocaleString("en-US");
}

export function amount(value: number, one: string, several = `${one}s`): string {
  return `${count(value)} ${value === 1 ? one : several}`;
}

export function roughCount(value: number): string {
  const power = Math.min(Math.floor(Math.log10(Math.max(value, 1)) / 3), 3);
  return power ? `${threeDigits(value / 1000 ** power)}${" kMG".charAt(power)}` : count(value);
}

export function size(bytes: number): string {
  let unit = 0;
  for (; bytes >= 1023.5 && unit < SIZES.length - 1; unit++) bytes /= 1024;
  return `${unit ? threeDigits(bytes) : bytes.toFixed(0)} ${SIZES[unit]}`;
}

export function time(microseconds: number): string {
  const pair = (whole: number, first: string, part: number, second: string): string =>
    `${Math.floor(whole)}${first} ${String(Math.floor(part)).padStart(2, "0")}${second}`;
  const seconds = microseconds / 1e6;
  if (microseconds < 1000) return `${Math.round(microseconds)} µs`;
  if (seconds < 0.9995) return `${threeDigits(microseconds / 1000)} ms`;
  if (seconds < 60) return `${threeDigits(seconds)} s`;
  if (seconds < 3600) return pair(seconds / 60, "m", seconds % 60, "s");
  if (seconds < 86400) return pair(seconds / 3600, "h", (seconds / 60) % 60, "m");
  return pair(seconds / 86400, "d", (seconds / 3600) % 24, "h");
}

export function nanoseconds(value: number): string {
  if (value < 1000) return `${Math.round(value)} ns`;
  return value < 1e5 ? `${threeDigits(value / 1000)} µs` : time(value / 1000);
}

/** Without the zeros that only show precision. */
export function plain(text: string): string {
  return text
    .replace(/(\.\d*?)0+(?= |$)/, "$1")
    .replace(/\.(?= |$)/, "")
    .replace(/ 00\w$/, "");
}

export function percent(part: number, whole: number): string {
  const share = whole ? Math.abs((100 * part) / whole) : 0;
  if (share > 0 && share < 1) return "<1%";
  return share > 99 && share < 100 ? ">99%" : `${share.toFixed(0)}%`;
}

/** Exact, for an option. */
export function writeTime(microseconds: number): string {
  if (microseconds >= 1e6) return `${microseconds / 1e6}s`;
  return microseconds >= 1e3 ? `${microseconds / 1e3}ms` : `${microseconds}us`;
}
