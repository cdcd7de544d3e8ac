import { useSyncExternalStore } from "react";
import { api, type Live, type Processor, type Queue, root } from "./api";
import { share } from "./share";

/** The server repeats itself more often than this. */
const silence = 7000;
const retryPause = 700;

export interface Store extends Live {
  link: "connecting" | "open" | "lost" | "refused";
  readOnly: boolean;
  processors: Map<string, Processor>;
  queues: Map<string, Queue>;
}

let store: Store = {
  link: "connecting",
  readOnly: false,
  flow: { name: "", state: "starting", running: false, queued: 0, held: 0, room: 0, processors: [], queues: [] },
  alerts: [],
  processors: new Map(),
  queues: new Map(),
};
let frame: Live | undefined;
const listeners = new Set<() => void>();

function update(change: Partial<Store>) {
  store = { ...store, ...change };
  for (const listener of listeners) listener();
}

function subscribe(listener: () => void) {
  listeners.add(listener);
  return () => listeners.delete(listener);
}

/** The selector must return a part of the store, or a plain value. */
export function useLive<T>(select: (store: Store) => T): T {
  return useSyncExternalStore(subscribe, () => select(store));
}

export const useMayAct = () => useLive((store) => store.link === "open" && !store.readOnly);

export const useIsMoving = () => useLive((store) => store.link === "open" && store.flow.running);

const byName = <T extends { name: string }>(items: T[]) => new Map(items.map((item) => [item.name, item]));

function receive(next: Live) {
  // An engine that is starting has no graph yet, and the last one is better than none.
  if (next.flow.processors.length === 0) next.flow = { ...store.flow, state: next.flow.state, running: false, bottleneck: undefined };
  frame = share(frame, next);
  const { flow, alerts, progress, migration, other_migrations, change } = frame;
  update({
    flow,
    alerts,
    progress,
    migration,
    other_migrations,
    change,
    link: "open",
    processors: byName(flow.processors),
    queues: byName(flow.queues),
  });
}

function retry(link: Store["link"]) {
  update({ link });
  setTimeout(connect, link === "refused" ? 5 * retryPause : retryPause);
}

/** Keeps the store fresh for as long as the page is open. */
export async function connect() {
  // A websocket does not say why it was refused.
  const session = await api.GET("/session", { signal: AbortSignal.timeout(silence) }).catch(() => undefined);
  if (!session?.data) return retry(session?.response.status === 401 ? "refused" : "lost");
  update({ readOnly: session.data.read_only });
  const socket = new WebSocket(`${root.replace(/^http/, "ws")}/live`);
  const lose = () => {
    clearTimeout(watchdog);
    socket.onmessage = socket.onclose = null;
    socket.close();
    retry("lost");
  };
  let watchdog = setTimeout(lose, silence);
  socket.onclose = lose;
  socket.onmessage = (message) => {
    clearTimeout(watchdog);
    watchdog = setTimeout(lose, silence);
    receive(JSON.parse(message.data));
  };
}
