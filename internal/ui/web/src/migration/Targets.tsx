import { count, size, span } from "../format";
import { useIsMoving } from "../live";
import { Badge } from "../parts/Badge";
import { go } from "../route";
import { followOf, lookOf, type Target } from "./stages";

function Figures({ target }: { target: Target }) {
  const follow = followOf(target);
  return (
    <>
      <td className="number" title={follow && `Captured to ${follow.captured}, applied to ${follow.applied}`}>
        {follow && `${span(follow.lag_seconds)}, ${size(follow.lag_bytes)}`}
      </td>
      <td className="number" title={follow?.stream}>
        {follow && size(follow.kept_log_bytes)}
      </td>
      <td className="number">{target.follow && count(target.follow.changes)}</td>
      <td>{follow && (follow.prepared ? "yes" : "no")}</td>
    </>
  );
}

/** Where each target stands. Its button chooses whose tables are listed. */
export function Targets({ targets, chosen }: { targets: Target[]; chosen?: number }) {
  const moving = useIsMoving();
  const followed = targets.some((target) => target.follow);
  return (
    <div className="scroll targets">
      <table aria-label="Targets">
        <thead>
          <tr>
            <th>Target</th>
            <th>Stage</th>
            {followed && (
              <>
                <th className="number">Lag</th>
                <th className="number">Log kept</th>
                <th className="number">Changes</th>
                <th>Prepared</th>
              </>
            )}
            <th>Note</th>
          </tr>
        </thead>
        <tbody>
          {targets.map((target) => (
            <tr key={target.number}>
              <th>
                <button
                  type="button"
                  className="quiet"
                  title={target.name}
                  aria-pressed={target.number === chosen}
                  onClick={() => go("migration", String(target.number))}
                >
                  Target {target.number} <span className="muted clipped">{target.name}</span>
                </button>
              </th>
              <td>
                <Badge look={lookOf(target, moving)} />
              </td>
              {followed && <Figures target={target} />}
              <td className="remark">
                {target.reason && <p>{target.reason}</p>}
                {target.next ? <p className="muted">Next: {target.next}</p> : !target.reason && <p className="muted">{target.summary}</p>}
              </td>
            </tr>
          ))}
        </tbody>
      </table>
    </div>
  );
}
