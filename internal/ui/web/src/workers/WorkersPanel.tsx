import { memo, useState } from "react";
import type { Cluster, Worker } from "../api";
import { count, plural, size } from "../format";
import { useIsMoving, useLive } from "../live";
import { Panel } from "../panels/Panel";
import { Badge } from "../parts/Badge";
import { commandToJoin, isPresent, lookOf, rateOf, workerLooks } from "./crew";
import { SharedQueue } from "./SharedQueue";

/** A list of more workers can be searched. */
const few = 6;

const WorkerRow = memo(function WorkerRow({ worker: w, moving }: { worker: Worker; moving: boolean }) {
  const live = moving && isPresent(w);
  const facts = [
    live && `${w.in_hand} of ${w.slots} in hand`,
    plural(w.chunks, "chunk"),
    w.rows > 0 && plural(w.rows, "row"),
    size(w.bytes),
    w.handed_back > 0 && `${count(w.handed_back)} handed back`,
  ];
  return (
    <li data-worker={w.name}>
      <div className="line">
        <b className="grow">{w.name}</b>
        {live && <span>{rateOf([w])}</span>}
        <Badge look={lookOf(w, moving)} />
      </div>
      {w.state !== "refused" && <p className="muted">{facts.filter(Boolean).join(" · ")}</p>}
      {w.reason && (
        <p className="reason" data-tone={w.state === "refused" ? "bad" : "warn"}>
          {w.reason}
        </p>
      )}
    </li>
  );
});

function WorkerList({ workers, moving }: { workers: Worker[]; moving: boolean }) {
  const [state, setState] = useState("");
  const [search, setSearch] = useState("");
  const inState = (wanted: string) => workers.filter((worker) => !wanted || worker.state === wanted).length;
  const fits = (worker: Worker) => (!state || worker.state === state) && worker.name.toLowerCase().includes(search.trim().toLowerCase());
  return (
    <>
      {(workers.length > few || state || search) && (
        <div className="buttons">
          <select aria-label="State" value={state} onChange={(event) => setState(event.target.value)}>
            {["", ...Object.keys(workerLooks)].map((name) => (
              <option key={name} value={name}>
                {`${name || "all"} (${count(inState(name))})`}
              </option>
            ))}
          </select>
          <input
            className="grow find"
            type="search"
            aria-label="Search"
            placeholder="Search"
            value={search}
            onChange={(event) => setSearch(event.target.value)}
          />
        </div>
      )}
      <ul className="workers" aria-label="Workers">
        {/* biome-ignore lint/suspicious/noArrayIndexKey: two workers can have one name */}
        {workers.map((worker, index) => fits(worker) && <WorkerRow key={index} worker={worker} moving={moving} />)}
      </ul>
      {!workers.some(fits) && <p className="muted">No worker is found.</p>}
    </>
  );
}

function headline({ workers }: Cluster, moving: boolean) {
  if (!moving) return "As they last stood";
  const [present, lost] = [workers.filter(isPresent).length, workers.filter((worker) => worker.state === "lost").length];
  return [`${count(present)} taking part`, present > 0 && rateOf(workers), lost > 0 && `${count(lost)} lost`].filter(Boolean).join(" · ");
}

export function WorkersPanel() {
  const cluster = useLive((store) => store.flow.cluster);
  const moving = useIsMoving();
  return (
    <Panel title="Workers" subtitle={cluster ? headline(cluster, moving) : "Only a run with --nats has any."}>
      {cluster && <SharedQueue cluster={cluster} />}
      {cluster && moving && !cluster.workers.some(isPresent) && (
        <>
          <p>{cluster.workers.length === 0 ? "No worker has joined." : "No worker is taking part."} To start one:</p>
          <pre>{commandToJoin(cluster.broker)}</pre>
        </>
      )}
      {cluster && cluster.workers.length > 0 && <WorkerList workers={cluster.workers} moving={moving} />}
    </Panel>
  );
}
