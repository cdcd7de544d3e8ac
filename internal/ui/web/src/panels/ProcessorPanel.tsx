import { Fragment, useCallback } from "react";
import { api, type Processor, type Schemas, useAnswer } from "../api";
import { Sparkline } from "../canvas/Sparkline";
import { count, plural, roughly, size, timeOfDay } from "../format";
import { useLive } from "../live";
import { Action } from "../parts/Action";
import { Badge, processorLooks } from "../parts/Badge";
import { Note } from "../parts/Note";
import { dismissError, Orders } from "../parts/Orders";
import { Pairs } from "../parts/Pairs";
import { linkTo } from "../route";
import { Panel } from "./Panel";

const refresh = 2000;

function Activity({ processor: p }: { processor: Processor }) {
  const queues = useLive((store) => store.flow.queues).filter((queue) => queue.from === p.name || queue.to === p.name);
  const dismiss = <Action className="quiet" icon="close" label="Dismiss the error" run={() => dismissError(p.name)} />;
  return (
    <>
      <Note actions={dismiss}>{p.last_error && `${timeOfDay(p.last_error.at)} ${p.last_error.text}`}</Note>
      <Note tone="plain" icon="waiting">
        {p.waiting && `It waits ${p.waiting}.`}
      </Note>
      <div data-tone="active">
        <Sparkline values={p.history} />
      </div>
      <Pairs
        pairs={[
          ["Tasks", `${p.tasks} of ${p.concurrency}${p.on_workers ? " here, and more on workers" : ""}`],
          ["Flowfiles", `${count(p.in)} in, ${count(p.out)} out (${roughly(p.flowfiles_per_second)}/s)`],
          ["Rows", `${count(p.rows)} (${roughly(p.rows_per_second)}/s)`],
          ["Content", `${size(p.bytes)} (${size(p.bytes_per_second)}/s)`],
          [
            "Queues",
            queues.map((queue) => (
              <div key={queue.name}>
                <a href={linkTo("queue", queue.name)}>{queue.name}</a> <span className="muted">{plural(queue.count, "flowfile")}</span>
              </div>
            )),
          ],
        ]}
      />
      <a href={linkTo("provenance", p.name)}>Its provenance</a>
    </>
  );
}

function Settings({ of }: { of: Schemas["Component"] }) {
  return <Pairs code pairs={of.settings.map(({ path, value }) => [path.replace(/^properties\./, ""), value])} />;
}

/** The help is written with `code` in backticks. */
function Prose({ text }: { text: string }) {
  // biome-ignore lint/suspicious/noArrayIndexKey: the parts never move
  return text.split("`").map((part, index) => (index % 2 ? <code key={index}>{part}</code> : part));
}

function Help({ help }: { help: Schemas["Details"]["help"] }) {
  return (
    <details>
      <summary>Help</summary>
      <p>
        <Prose text={`${help.summary} ${help.description ?? ""}`} />
      </p>
      <dl className="terms">
        {[...help.properties, ...(help.relationships ?? []).map((term) => ({ ...term, name: `→ ${term.name}` }))].map((term) => (
          <Fragment key={term.name}>
            <dt>{term.name}</dt>
            <dd>
              <Prose text={term.description} />
            </dd>
          </Fragment>
        ))}
      </dl>
    </details>
  );
}

export function ProcessorPanel({ name }: { name: string }) {
  const p = useLive((store) => store.processors.get(name));
  const details = useAnswer(
    useCallback((signal) => api.GET("/processors/{processor}", { params: { path: { processor: name } }, signal }), [name]),
    refresh,
  );
  const state = useAnswer(
    useCallback((signal) => api.GET("/state", { params: { query: { processor: [name] } }, signal }), [name]),
    refresh,
  );
  const remembered = Object.values(state.data ?? {}).flatMap((values) => Object.entries(values ?? {}).filter(([key]) => key[0] !== "."));
  return (
    <Panel
      title={name}
      subtitle={
        p && (
          <>
            {p.type} <Badge look={processorLooks[p.state]} />
          </>
        )
      }
    >
      <Note>{details.error}</Note>
      <Orders processor={name} />
      {p && <Activity processor={p} />}
      {details.data && (
        <>
          <h3>Settings</h3>
          <Settings of={details.data} />
          {details.data.services.map((service) => (
            <Fragment key={service.name}>
              <h3>Service {service.name}</h3>
              <Settings of={service} />
            </Fragment>
          ))}
          <h3>State</h3>
          {remembered.length > 0 ? <Pairs code pairs={remembered} /> : <p className="muted">{state.error ?? "It remembers nothing."}</p>}
          <Help help={details.data.help} />
        </>
      )}
    </Panel>
  );
}
