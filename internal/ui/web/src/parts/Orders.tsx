import { answerOf, api } from "../api";
import { useLive } from "../live";
import { Action } from "./Action";

/** Goes to one processor, or else to all. */
export function order(what: "start" | "stop" | "run-once", processor?: string) {
  return answerOf(processor ? api.POST(`/processors/{processor}/${what}`, { params: { path: { processor } } }) : api.POST(`/flow/${what}`));
}

export const dismissError = (processor: string) =>
  answerOf(api.POST("/processors/{processor}/dismiss", { params: { path: { processor } } }));

function useAny(stopped: boolean, processor?: string) {
  return useLive(
    ({ flow }) => flow.running && flow.processors.some((p) => (!processor || p.name === processor) && !!p.stopped === stopped),
  );
}

export function Orders({ processor }: { processor?: string }) {
  const anyStopped = useAny(true, processor);
  const anyStarted = useAny(false, processor);
  const all = processor ? "" : " all";
  return (
    <div className="buttons">
      <Action icon="start" disabled={!anyStopped} run={() => order("start", processor)}>
        Start{all}
      </Action>
      <Action icon="stop" disabled={!anyStarted} run={() => order("stop", processor)}>
        Stop{all}
      </Action>
      <Action icon="step" disabled={!anyStopped && !anyStarted} run={() => order("run-once", processor)}>
        Run{all} once
      </Action>
    </div>
  );
}
