import { useState } from "react";
import { AlertNote } from "./Alerts";
import { ChangeDialog } from "./ChangeDialog";
import { useIsMoving, useLive } from "./live";
import { Note } from "./parts/Note";

const mostAlerts = 2;

function LinkBanner() {
  const link = useLive((store) => store.link);
  const over = useLive(({ flow }) => !flow.running && flow.state !== "starting");
  if (link === "refused") {
    return (
      <Note icon="unplugged" actions={<a href=".">Enter one</a>}>
        <strong>The token is no longer accepted.</strong> Open the link that Levada has printed.
      </Note>
    );
  }
  if (link !== "lost") return null;
  return (
    <Note tone={over ? "plain" : "bad"} icon="unplugged">
      <strong>{over ? "Levada has exited." : "Connection lost."}</strong> This is how things last stood. The page reconnects by itself.
    </Note>
  );
}

function BrokerBanner() {
  const moving = useIsMoving();
  const unreachable = useLive((store) => store.flow.cluster?.connected === false);
  if (!moving || !unreachable) return null;
  return (
    <Note tone="warn" icon="unplugged">
      <strong>NATS is unreachable.</strong> Until it is back, workers get no chunks.
    </Note>
  );
}

function ChangeBanner() {
  const change = useLive((store) => store.change);
  const [open, setOpen] = useState(false);
  if (!change) return null;
  const review = (
    <button type="button" onClick={() => setOpen(true)}>
      {change.valid ? "Review" : "Show errors"}
    </button>
  );
  return (
    <>
      <Note tone={change.valid ? "active" : "warn"} icon={change.valid ? "info" : "failing"} actions={review}>
        <strong>{change.path} has changed</strong>
        {change.valid ? " on disk." : ", and is not valid. The flow runs on as it was."}
      </Note>
      {open && <ChangeDialog key={change.revision} onClose={() => setOpen(false)} />}
    </>
  );
}

export function Banners() {
  const alerts = useLive((store) => store.alerts)
    .filter((alert) => !alert.dismissed && !alert.resolved)
    // The summary below says as much.
    .filter((alert) => alert.kind !== "finished");
  return (
    <div className="banners" aria-live="polite">
      <LinkBanner />
      <BrokerBanner />
      <ChangeBanner />
      {alerts.slice(0, mostAlerts).map((alert) => (
        <AlertNote key={alert.id} alert={alert} />
      ))}
    </div>
  );
}
