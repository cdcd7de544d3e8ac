import { type Edge, EdgeLabelRenderer, type EdgeProps } from "@xyflow/react";
import { memo } from "react";
import { plural, size } from "../format";
import { useLive } from "../live";
import { Icon } from "../parts/Icon";
import { linkTo, useIsAt } from "../route";
import { Fill } from "./Fill";
import { label } from "./geometry";
import type { Route } from "./routes";

export type QueueEdge = Edge<Route>;

export const QueueLine = memo(function QueueLine({ id, data }: EdgeProps<QueueEdge>) {
  const q = useLive((store) => store.queues.get(id));
  const selected = useIsAt("queue", id);
  if (!q || !data) return null;
  const tone = q.backpressure ? "warn" : q.flowing || q.count > 0 ? "active" : "plain";
  const balanced = q.load_balanced ? ", load-balanced" : "";
  return (
    <>
      <path className="pipe" d={data.path} data-tone={tone} markerEnd={`url(#arrow-${tone})`} />
      {q.flowing && <path className="water" d={data.path} markerEnd={`url(#arrow-${tone})`} />}
      <EdgeLabelRenderer>
        <a
          className="queue nodrag nopan"
          href={linkTo("queue", id)}
          title={id + balanced}
          aria-label={`Queue ${id}${balanced}: ${plural(q.count, "flowfile")}, ${size(q.bytes)}${q.backpressure ? ", full" : ""}`}
          aria-current={selected || undefined}
          data-queue={id}
          data-tone={tone}
          style={{ ...label, transform: `translate(${data.label.x - label.width / 2}px, ${data.label.y - label.height / 2}px)` }}
        >
          {q.load_balanced && (
            <span className="balanced">
              <Icon name="spread" />
              <span className="detail">load-balanced</span>
            </span>
          )}
          <span className="line detail">
            <span className="muted clipped">{q.relationships.join(", ") || "bins"}</span>
            {q.backpressure && <b className="full">FULL</b>}
          </span>
          <Fill queue={q} />
        </a>
      </EdgeLabelRenderer>
    </>
  );
});

export function Arrowheads() {
  return (
    <svg className="arrowheads" aria-hidden="true">
      {["plain", "active", "warn"].map((tone) => (
        <marker
          key={tone}
          id={`arrow-${tone}`}
          markerUnits="userSpaceOnUse"
          markerWidth="11"
          markerHeight="12"
          refX="9"
          refY="6"
          orient="auto"
        >
          <path d="M0 0 11 6 0 12z" data-tone={tone} />
        </marker>
      ))}
    </svg>
  );
}
