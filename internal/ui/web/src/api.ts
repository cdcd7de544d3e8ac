import createClient from "openapi-fetch";
import { useCallback, useEffect, useState } from "react";
import type { components, paths } from "./openapi";

export type Schemas = components["schemas"];
export type Live = Schemas["Live"];
export type Flow = Schemas["Flow"];
export type Processor = Schemas["Processor"];
export type Queue = Schemas["Queue"];
export type Cluster = Schemas["Cluster"];
export type Worker = Schemas["Worker"];
export type FlowFile = Schemas["FlowFile"];

/** It is relative to the page, so that a proxy may serve both under a path. */
export const root = new URL("api/v1", location.href).href;
export const api = createClient<paths>({ baseUrl: root });

type Answer<T> = Promise<{ data?: T; error?: { error: string }; response: Response }>;

/** Gives the body of a good answer, and throws the server's reason for any other. */
export async function answerOf<T>(request: Answer<T>): Promise<T> {
  const { data, error, response } = await request.catch(() => {
    throw new Error("Levada does not answer. With --stay-open it goes on answering after its run.");
  });
  if (data === undefined) throw new Error(error?.error ?? `Levada answered ${response.status}.`);
  return data;
}

export const reasonOf = (error: unknown) => (error instanceof Error ? error.message : String(error));

export interface Loaded<T> {
  data?: T;
  error?: string;
  reload: () => void;
}

/** Asks whenever request changes, and again after each pause if one is given. The last good answer stays meanwhile. */
export function useAnswer<T>(request: (signal: AbortSignal) => Answer<T>, pause?: number): Loaded<T> {
  const [result, setResult] = useState<{ data?: T; error?: string }>({});
  const [round, setRound] = useState(0);
  // biome-ignore lint/correctness/useExhaustiveDependencies: a new round is what asks again
  useEffect(() => {
    const abort = new AbortController();
    let timer = 0;
    const ask = async () => {
      const next = await answerOf(request(abort.signal)).then(
        (data) => ({ data, error: undefined }),
        (error) => ({ error: reasonOf(error) }),
      );
      if (abort.signal.aborted) return;
      setResult((last) => ({ ...last, ...next }));
      if (pause) timer = window.setTimeout(ask, pause);
    };
    ask();
    return () => {
      abort.abort();
      clearTimeout(timer);
    };
  }, [request, pause, round]);
  return { ...result, reload: useCallback(() => setRound((last) => last + 1), []) };
}
