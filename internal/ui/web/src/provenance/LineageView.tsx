import { useCallback } from "react";
import { api, useAnswer } from "../api";
import { moment, size, subjectOf } from "../format";
import { Badge } from "../parts/Badge";
import { Note } from "../parts/Note";
import { Pairs } from "../parts/Pairs";
import { linkTo } from "../route";
import { type Event, inWords, lookOf, reasonIn } from "./steps";

function Step({ event }: { event: Event }) {
  return (
    <li>
      <div className="buttons">
        <Badge look={lookOf(event)} />
        <span className="grow">
          <b>{event.processor}</b> {inWords(event)}
        </span>
        <span className="muted">{`${size(event.size)} · ${moment(event.at)}`}</span>
      </div>
      <Note>{reasonIn(event)}</Note>
      {event.note && <pre>{event.note}</pre>}
      {event.attributes && event.type !== "DROP" && (
        <details>
          <summary>Attributes</summary>
          <Pairs code pairs={Object.entries(event.attributes)} />
        </details>
      )}
    </li>
  );
}

const reveal = (element: HTMLElement | null) => {
  element?.scrollIntoView({ block: "nearest" });
};

/** Each flowfile with its steps, from the first ancestor down. */
export function LineageView({ id }: { id: string }) {
  const { data, error } = useAnswer(
    useCallback((signal) => api.GET("/provenance/{flowfile}/lineage", { params: { path: { flowfile: id } }, signal }), [id]),
  );
  const events = data?.events ?? [];
  const children = new Set(events.filter((event) => event.parent === id).map((event) => event.flowfile));
  return (
    <section className="view lineage">
      <h2>Lineage of {id}</h2>
      <Note>{error}</Note>
      <Note tone="plain" icon="info">
        {data?.whole === false && "Its beginning is no longer kept. provenance_size and provenance_age say how much is."}
      </Note>
      <ol>
        {[...new Set(events.map((event) => event.flowfile))].map((flowfile) => (
          <li key={flowfile} aria-current={flowfile === id || undefined} ref={flowfile === id ? reveal : undefined}>
            <h3>
              {flowfile === id ? "This flowfile" : children.has(flowfile) ? "Made from it" : "Ancestor"}{" "}
              <a className="code" href={linkTo("lineage", flowfile)}>
                {flowfile}
              </a>{" "}
              <span className="muted">{subjectOf(events.find((event) => event.flowfile === flowfile)?.attributes)}</span>
            </h3>
            <ol>{events.map((event) => event.flowfile === flowfile && <Step key={event.at + event.type} event={event} />)}</ol>
          </li>
        ))}
      </ol>
      {data?.more && <p className="muted">Some steps are left out.</p>}
    </section>
  );
}
