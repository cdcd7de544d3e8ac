import type { Schemas } from "../api";
import type { Look } from "../parts/Badge";

export type Event = Schemas["Event"];

export const eventTypes = ["CREATE", "FORK", "JOIN", "CLONE", "ROUTE", "SEND", "RECEIVE", "DROP", "EXPIRE", "REPLAY"];

const failed = (event: Event) => event.detail === "failure" || event.detail === "retry";

export function lookOf(event: Event): Look {
  if (failed(event)) return ["bad", "failing", event.type];
  if (event.type === "REPLAY") return ["warn", "retry", event.type];
  if (event.type === "SEND" || event.type === "RECEIVE") return ["active", "spread", event.type];
  return event.type === "DROP" || event.type === "EXPIRE" ? ["plain", "close", event.type] : ["active", "running", event.type];
}

export function inWords({ type, detail }: Event) {
  const words: Record<string, string> = {
    CREATE: `made it, and sent it to ${detail}`,
    FORK: `made it from its parent, and sent it to ${detail}`,
    JOIN: `made it from its parent and others, and sent it to ${detail}`,
    CLONE: `copied it from its parent, and sent it to ${detail}`,
    ROUTE: `sent it to ${detail}`,
    SEND: `lent it ${detail}`,
    RECEIVE: detail.startsWith("from ") ? `had it back ${detail}` : `took it back (${detail})`,
    DROP: detail.startsWith("by ") ? `discarded ${detail}` : `was done with it${detail && ` (${detail})`}`,
    EXPIRE: `expired in ${detail}`,
    REPLAY: `retried, ${detail}`,
  };
  return words[type] ?? detail;
}

/** The attributes that processors give a flowfile as they fail it. */
export function reasonIn(event: Event) {
  const reasons = Object.entries(event.attributes ?? {}).filter(([name]) => /\.error(\.message)?$/.test(name));
  return failed(event) ? reasons.map(([, text]) => text).join("; ") : "";
}
