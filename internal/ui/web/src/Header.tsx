import { useEffect, useState } from "react";
import { AlertNote } from "./Alerts";
import type { Flow } from "./api";
import { useLive } from "./live";
import { Badge, type Look } from "./parts/Badge";
import { Dialog } from "./parts/Dialog";
import { Icon } from "./parts/Icon";
import { Orders } from "./parts/Orders";
import { linkTo, useRoute, type View } from "./route";

const flowLooks: Record<Flow["state"], Look> = {
  starting: ["plain", "waiting", "starting"],
  running: ["active", "running", "running"],
  idle: ["plain", "idle", "idle"],
  stopped: ["warn", "stop", "stopped"],
  complete: ["good", "done", "complete"],
  held: ["warn", "held", "needs a person"],
  unfinished: ["warn", "stop", "unfinished"],
  failed: ["bad", "failing", "failed"],
};

function ThemeButton() {
  const [theme, setTheme] = useState(() => localStorage.getItem("theme"));
  useEffect(() => {
    document.documentElement.style.colorScheme = theme ?? "";
  }, [theme]);
  const flip = () => {
    const next = (theme ? theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches) ? "light" : "dark";
    localStorage.setItem("theme", next);
    setTheme(next);
  };
  return (
    <button type="button" className="quiet" aria-label="Switch between light and dark" title="Light or dark" onClick={flip}>
      <Icon name="theme" />
    </button>
  );
}

function AlertsButton() {
  const alerts = useLive((store) => store.alerts);
  const [open, setOpen] = useState(false);
  const standing = alerts.filter((alert) => !alert.resolved && alert.level !== "INFO").length;
  return (
    <>
      <button type="button" className="quiet" onClick={() => setOpen(true)}>
        <Icon name="bell" />
        Alerts
        {standing > 0 && <span className="tally">{standing}</span>}
      </button>
      {open && (
        <Dialog title="Alerts" onClose={() => setOpen(false)}>
          {alerts.length === 0 && <p className="muted">There have been none.</p>}
          {alerts.map((alert) => (
            <AlertNote key={alert.id} alert={alert} />
          ))}
        </Dialog>
      )}
    </>
  );
}

export function Header() {
  const name = useLive((store) => store.flow.name);
  const state = useLive((store) => store.flow.state);
  const stale = useLive((store) => store.link !== "open" && store.flow.running);
  const readOnly = useLive((store) => store.readOnly);
  const migrating = useLive((store) => !!store.progress);
  const clustered = useLive((store) => !!store.flow.cluster);
  const [view] = useRoute();
  const tab = (text: string, to: View, ...others: View[]) => (
    <a href={linkTo(to)} aria-current={[to, ...others].includes(view as View) ? "page" : undefined}>
      {text}
    </a>
  );
  return (
    <header className="top">
      <title>{`${name || "flow"}: ${stale ? "no connection" : flowLooks[state][2]} · Levada`}</title>
      <img src="icon.svg" alt="Levada" />
      <h1>{name || "Levada"}</h1>
      <Badge look={stale ? ["bad", "unplugged", "no connection"] : flowLooks[state]} />
      <nav aria-label="Views">
        {tab("Flow", "flow", "processor", "queue")}
        {clustered && tab("Workers", "workers")}
        {migrating && tab("Migration", "migration")}
        {tab("Provenance", "provenance", "lineage")}
      </nav>
      {readOnly ? <Badge look={["plain", "info", "read-only"]} /> : <Orders />}
      <AlertsButton />
      <ThemeButton />
    </header>
  );
}
