import { Handle, type NodeProps, Position } from "@xyflow/react";
import { memo } from "react";
import type { Processor } from "../api";
import { count, roughly, size } from "../format";
import { type Store, useLive } from "../live";
import { Action } from "../parts/Action";
import { Badge, processorLooks } from "../parts/Badge";
import { Icon } from "../parts/Icon";
import { dismissError, order } from "../parts/Orders";
import { linkTo } from "../route";
import { Sparkline } from "./Sparkline";

function HeldLink({ processor }: { processor: string }) {
  const heldIn = (store: Store) =>
    store.flow.held === 0 ? [] : store.flow.queues.filter((queue) => queue.held && queue.from === processor && queue.count > 0);
  const total = useLive((store) => heldIn(store).reduce((sum, queue) => sum + queue.count, 0));
  const first = useLive((store) => heldIn(store)[0]?.name);
  if (!first) return null;
  return (
    <a className="nodrag" href={linkTo("queue", first)} onClick={(event) => event.stopPropagation()}>
      <Badge look={["warn", "held", `${roughly(total)} held`]} />
    </a>
  );
}

function Remark({ processor: p }: { processor: Processor }) {
  if (!p.last_error) {
    const total = p.rows > 0 ? `${count(p.rows)} rows` : `${count(p.in)} in, ${count(p.out)} out`;
    return <span className="muted clipped">{p.waiting ? `waits ${p.waiting}` : total}</span>;
  }
  return (
    <span className="fault" data-tone="bad" title={p.last_error.text}>
      <Icon name="failing" />
      <span className="clipped">
        <bdi>{p.last_error.text}</bdi>
      </span>
      <Action className="quiet nodrag" icon="close" label={`Dismiss the error of ${p.name}`} run={() => dismissError(p.name)} />
    </span>
  );
}

export const ProcessorCard = memo(
  function ProcessorCard({ id }: NodeProps) {
    const p = useLive((store) => store.processors.get(id));
    const running = useLive((store) => store.flow.running);
    const blamed = useLive((store) => store.flow.bottleneck?.processor === id);
    if (!p) return null;
    const look = processorLooks[p.state];
    return (
      <div className="card" data-processor={id} data-tone={look[0]} data-blamed={blamed || undefined}>
        <Handle type="target" position={Position.Left} isConnectable={false} />
        <Handle type="source" position={Position.Right} isConnectable={false} />
        {blamed && (
          <span className="flag">
            <Icon name="bottleneck" />
            bottleneck
          </span>
        )}
        <div className="line">
          <strong className="clipped" title={id}>
            {id}
          </strong>
          <span className="detail muted clipped type">{p.type}</span>
          <Action
            className="quiet nodrag"
            icon={p.stopped ? "start" : "stop"}
            label={`${p.stopped ? "Start" : "Stop"} ${id}`}
            disabled={!running}
            run={() => order(p.stopped ? "start" : "stop", id)}
          />
        </div>
        <div className="line">
          <Badge look={look} />
          <span className="detail muted clipped">
            {p.tasks}/{p.concurrency} {p.on_workers ? "+ workers" : "tasks"}
          </span>
        </div>
        <div className="line detail rates">
          <span>
            <b>{roughly(p.rows > 0 ? Math.round(p.rows_per_second) : p.flowfiles_per_second)}</b> {p.rows > 0 ? "rows/s" : "flowfiles/s"}
            <br />
            <span className="muted">{size(p.bytes_per_second)}/s</span>
          </span>
          <Sparkline values={p.history} />
        </div>
        <div className="line detail foot">
          <HeldLink processor={id} />
          <Remark processor={p} />
        </div>
      </div>
    );
  },
  (last, next) => last.id === next.id,
);
