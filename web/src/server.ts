// Asks the server; or, in an exported page, looks among the replies that it holds.

import type { Replies } from "./replies";

export type Parameters = Record<string, string | undefined>;
export type Ask = <T extends keyof Replies>(
  topic: T,
  parameters?: Parameters,
) => Promise<Replies[T]>;

const KEPT_REPLIES = 24;

const embedded = document.getElementById("replies")?.textContent;
const canned = embedded ? (JSON.parse(embedded) as Record<string, unknown>) : undefined;
const token = new URLSearchParams(location.search).get("token") ?? "";
const kept = new Map<string, unknown>();

export const isOffline = canned !== undefined;

export function encode(parameters: Parameters): string {
  return Object.entries(parameters)
    .flatMap(([name, value]) =>
      value ? [`${name}=${encodeURIComponent(value).replace(/%2C/g, ",")}`] : [],
    )
    .join("&");
}

export function forgetReplies(): void {
  kept.clear();
}

function lookUp(topic: string, parameters: Parameters): unknown {
  const parts = [parameters["group-by"], parameters.sort, parameters.invert];
  const reply = canned?.[[topic, ...parts.map((part) => part ?? "")].join(" ")];
  if (typeof reply === "object") return reply;
  throw new Error(
    typeof reply === "string" ? reply : "This page does not hold that. Use 'heaptape view'.",
  );
}

async function fetchReply(url: string, signal?: AbortSignal): Promise<unknown> {
  const response = await fetch(url, { signal }).catch(() => {
    throw new Error("The viewer does not answer. Run 'heaptape view' again, and open its URL.");
  });
  if (!response.ok) throw new Error((await response.text()).replace(/^heaptape: /, "").trim());
  return response.json();
}

/** A request that is aborted also stops the server's work on it. */
export function asker(signal?: AbortSignal): Ask {
  return async <T extends keyof Replies>(topic: T, parameters: Parameters = {}) => {
    if (isOffline) return lookUp(topic, parameters) as Replies[T];
    const url = `api/${topic}?${encode({ token, ...parameters })}`;
    const reply = kept.get(url) ?? (await fetchReply(url, signal));
    kept.delete(url);
    if (topic !== "tape" && topic !== "progress") kept.set(url, reply);
    for (const old of [...kept.keys()].slice(0, -KEPT_REPLIES)) kept.delete(old);
    return reply as Replies[T];
  };
}
