import type { Cluster } from "../api";
import { count, plural } from "../format";
import { useLive } from "../live";
import { Note } from "../parts/Note";
import { linkTo } from "../route";

export function SharedQueue({ cluster }: { cluster: Cluster }) {
  const figures = { "in the shared queue": cluster.depth, "in the broker": cluster.offered, "with workers": cluster.in_hand };
  return (
    <section className="shared" aria-label="Shared queue">
      <ul className="figures">
        {Object.entries(figures).map(([name, value]) => (
          <li key={name}>
            <strong>{count(value)}</strong>
            <span className="muted">{name}</span>
          </li>
        ))}
      </ul>
      <p className="muted">
        {cluster.queues.length === 0 ? "No connection is load-balanced." : "Load-balanced:"}
        {cluster.queues.map((name) => (
          <a key={name} href={linkTo("queue", name)}>
            {name}
          </a>
        ))}
      </p>
    </section>
  );
}

/** For the panel of a queue that is load-balanced. */
export function BalancedNote() {
  const cluster = useLive((store) => store.flow.cluster);
  if (!cluster) return null;
  const whose = cluster.queues.length > 1 ? "Of all such queues, workers have" : "Workers have";
  return (
    <Note tone="active" icon="spread" actions={<a href={linkTo("workers")}>Workers</a>}>
      It is load-balanced. {whose} {plural(cluster.in_hand, "flowfile")}, and the broker has {count(cluster.offered)}. Those stay listed
      here until they are done.
    </Note>
  );
}
