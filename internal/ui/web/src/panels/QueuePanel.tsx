import { useState } from "react";
import { answerOf, api, type FlowFile, type Queue } from "../api";
import { Fill } from "../canvas/Fill";
import { plural, size, subjectOf, timeOfDay } from "../format";
import { useLive, useMayAct } from "../live";
import { Action } from "../parts/Action";
import { Dialog } from "../parts/Dialog";
import { Note } from "../parts/Note";
import { BalancedNote } from "../workers/SharedQueue";
import { FlowFileDialog } from "./FlowFileDialog";
import { Panel } from "./Panel";
import { useListing, useRetry } from "./queues";

function EmptyButton({ queue: q, onEmptied }: { queue: Queue; onEmptied: () => void }) {
  const [asking, setAsking] = useState(false);
  const mayAct = useMayAct();
  const empty = async () => {
    const dropped = await answerOf(api.POST("/queues/{queue}/drop", { params: { path: { queue: q.name } }, body: { all: true } }));
    setAsking(false);
    onEmptied();
    return `Discarded ${plural(dropped.count, "flowfile")}.`;
  };
  return (
    <>
      <button type="button" disabled={!mayAct || q.count === 0} onClick={() => setAsking(true)}>
        Empty…
      </button>
      {asking && (
        <Dialog title={`Empty ${q.name}?`} onClose={() => setAsking(false)}>
          <p>
            This discards {plural(q.count, "flowfile")} ({size(q.bytes)}) for good, but for any that are being worked on.{" "}
            <strong>Their rows will not reach the target.</strong>
          </p>
          <div className="buttons end">
            <button type="button" onClick={() => setAsking(false)}>
              Keep them
            </button>
            <Action className="danger" run={empty}>
              Discard
            </Action>
          </div>
        </Dialog>
      )}
    </>
  );
}

export function QueuePanel({ name }: { name: string }) {
  const q = useLive((store) => store.queues.get(name));
  const { files, error, pager, reload } = useListing(name);
  const retry = useRetry(name);
  const [opened, setOpened] = useState<FlowFile>();
  const relationships = q?.relationships.join(", ") || "bins";
  return (
    <Panel
      title={name}
      subtitle={q && (q.held ? `Held for a person: ${relationships} of ${q.from}` : `${relationships} of ${q.from}, to ${q.to}`)}
    >
      <Note>{error}</Note>
      {q && (
        <>
          {q.held ? <p>{`${plural(q.count, "flowfile")}, ${size(q.bytes)}`}</p> : <Fill queue={q} />}
          {q.load_balanced && <BalancedNote />}
          <Note tone="warn" icon="blocked">
            {q.backpressure && `It is full, so ${q.from} waits for ${q.to}.`}
          </Note>
          <div className="buttons">
            {q.held && (
              <Action icon="retry" disabled={q.count === 0} run={() => retry({}).finally(reload)}>
                Retry all
              </Action>
            )}
            <EmptyButton queue={q} onEmptied={reload} />
          </div>
        </>
      )}
      {files?.length === 0 && <p className="muted">Nothing is here.</p>}
      <ul className="files" aria-label="Flowfiles">
        {files?.map((file) => (
          <li key={file.position}>
            <button type="button" onClick={() => setOpened(file)}>
              <b className="clipped">{subjectOf(file.attributes) || file.id}</b>
              <span className="muted">
                {file.attributes["record.count"] && `${plural(Number(file.attributes["record.count"]), "row")} · `}
                {size(file.size)} · entered {timeOfDay(file.entered)}
              </span>
              {file.reason && <span className="reason">{file.reason}</span>}
            </button>
          </li>
        ))}
      </ul>
      {pager}
      {opened && <FlowFileDialog queue={name} file={opened} onClose={() => setOpened(undefined)} onMoved={reload} />}
    </Panel>
  );
}
