import type { Queue } from "../api";
import { count, roughly, size } from "../format";
import { Bar } from "../parts/Bar";

/** A queue's depth against each of its limits. */
export function Fill({ queue: q }: { queue: Queue }) {
  const gauge = (unit: string, value: number, limit: number, spell: (n: number) => string) => (
    <span className="gauge" data-unit={unit}>
      <span>
        <b>{spell(value)}</b>
        {limit > 0 && <span className="muted"> / {spell(limit)}</span>}
      </span>
      {/* The least that is there should be seen. */}
      <Bar
        share={limit > 0 && value > 0 ? Math.max(value / limit, 0.02) : 0}
        tone={q.backpressure && value * 2 >= limit ? "warn" : "active"}
      />
    </span>
  );
  return (
    <>
      {gauge("flowfiles", q.count, q.max_count, (n) => (n < 10_000 ? count(n) : roughly(n)))}
      {gauge("bytes", q.bytes, q.max_bytes, size)}
    </>
  );
}
