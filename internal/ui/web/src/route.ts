import { useSyncExternalStore } from "react";

export type View = "flow" | "processor" | "queue" | "workers" | "migration" | "provenance" | "lineage";

export const linkTo = (view: View, subject = "") => `#${view}${subject && "?"}${subject && new URLSearchParams({ of: subject })}`;

export function go(view: View, subject = "") {
  location.hash = linkTo(view, subject);
}

function subscribe(listener: () => void) {
  addEventListener("hashchange", listener);
  return () => removeEventListener("hashchange", listener);
}

export function useRoute(): [view: string, subject: string] {
  const [view, query] = useSyncExternalStore(subscribe, () => location.hash.slice(1)).split("?");
  return [view || "flow", new URLSearchParams(query).get("of") ?? ""];
}

/** Says whether the page is at that place, and renders again only when that changes. */
export const useIsAt = (view: View, subject: string) => useSyncExternalStore(subscribe, () => location.hash === linkTo(view, subject));
