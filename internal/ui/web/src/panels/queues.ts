import { useCallback } from "react";
import { answerOf, api, type Schemas, useAnswer } from "../api";
import { plural } from "../format";
import { useLive } from "../live";
import { usePages } from "../parts/Pager";

/** A page of a queue, kept fresh. Having is NAME=VALUE of an attribute, or empty. */
export function useListing(queue: string, having = "") {
  const { start: after, pager } = usePages("");
  const listing = useAnswer(
    useCallback(
      (signal) => {
        const query = { after, limit: 50, having: having ? [having] : [] };
        return api.GET("/queues/{queue}/flowfiles", { params: { path: { queue }, query }, signal });
      },
      [queue, having, after],
    ),
    1500,
  );
  const files = listing.data?.flowfiles;
  return { ...listing, files, pager: pager(listing.data?.more ? files?.at(-1)?.position : undefined) };
}

export function useRetry(queue: string) {
  const running = useLive((store) => store.flow.running);
  return async (selection: Schemas["Selection"]) => {
    const { count } = await answerOf(api.POST("/queues/{queue}/retry", { params: { path: { queue } }, body: selection }));
    return `Sent ${plural(count, "flowfile")} back.${running ? "" : " Repeat the command to load them."}`;
  };
}
