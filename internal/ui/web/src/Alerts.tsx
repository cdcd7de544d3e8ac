import { answerOf, api, type Schemas } from "./api";
import { timeOfDay } from "./format";
import { Action } from "./parts/Action";
import type { Tone } from "./parts/Badge";
import type { IconName } from "./parts/Icon";
import { Note } from "./parts/Note";
import { linkTo, type View } from "./route";

type Alert = Schemas["Alert"];

const places: Partial<Record<Alert["kind"], View>> = { failing: "processor", lag: "migration", down: "migration", halted: "migration" };

function lookOf(alert: Alert): [Tone, IconName] {
  if (alert.resolved) return ["plain", "done"];
  if (alert.level === "INFO") return alert.kind === "finished" ? ["good", "done"] : ["active", "info"];
  return [alert.level === "ERROR" ? "bad" : "warn", alert.kind === "held" ? "held" : "failing"];
}

export function AlertNote({ alert }: { alert: Alert }) {
  const [tone, icon] = lookOf(alert);
  const dismiss = () => answerOf(api.POST("/alerts/{alert}/dismiss", { params: { path: { alert: alert.id } } }));
  return (
    <Note
      tone={tone}
      icon={icon}
      actions={
        <>
          {alert.subject && <a href={linkTo(places[alert.kind] ?? "queue", alert.subject)}>Show</a>}
          <time>
            {timeOfDay(alert.raised)}
            {alert.resolved && `, over at ${timeOfDay(alert.resolved)}`}
          </time>
          {!alert.dismissed && !alert.resolved && <Action className="quiet" icon="close" label="Dismiss the alert" run={dismiss} />}
        </>
      }
    >
      <strong>{alert.message}</strong>
      {alert.detail && ` · ${alert.detail}`}
    </Note>
  );
}
