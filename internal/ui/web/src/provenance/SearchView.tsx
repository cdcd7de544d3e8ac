import { type FormEvent, useCallback, useState } from "react";
import { api, useAnswer } from "../api";
import { moment, size, subjectOf } from "../format";
import { useLive } from "../live";
import type { paths } from "../openapi";
import { Badge } from "../parts/Badge";
import { Note } from "../parts/Note";
import { linkTo } from "../route";
import { eventTypes, inWords, lookOf, reasonIn } from "./steps";

type Query = NonNullable<paths["/provenance"]["get"]["parameters"]["query"]>;

const limit = 200;

function queryOf(form: HTMLFormElement): Query {
  const fields = new FormData(form);
  const text = (name: string) => String(fields.get(name)).trim() || undefined;
  const time = (name: string) => text(name) && new Date(text(name) ?? "").toISOString();
  const attribute = text("attribute");
  return {
    attribute: attribute ? [attribute] : [],
    processor: text("processor"),
    type: text("type"),
    since: time("since"),
    until: time("until"),
  };
}

function Results({ query }: { query: Query }) {
  const { data, error } = useAnswer(
    useCallback((signal) => api.GET("/provenance", { params: { query: { ...query, limit } }, signal }), [query]),
  );
  if (error) return <Note>{error}</Note>;
  if (!data?.events.length) return <p className="muted">{data ? "No event is found." : "Searching…"}</p>;
  return (
    <div className="scroll">
      <table aria-label="Events">
        <thead>
          <tr>
            {["Time", "Event", "Processor", "Flowfile", "What happened", "Size", "Lineage"].map((title) => (
              <th key={title} className={title === "Size" ? "number" : undefined}>
                {title}
              </th>
            ))}
          </tr>
        </thead>
        <tbody>
          {data.events.map((event) => (
            <tr key={event.at + event.type + event.flowfile}>
              <td className="muted">{moment(event.at)}</td>
              <td>
                <Badge look={lookOf(event)} />
              </td>
              <th>{event.processor}</th>
              <td className="subject">{subjectOf(event.attributes)}</td>
              <td className="story" title={reasonIn(event) || event.note}>
                {inWords(event)} <span className="muted">{reasonIn(event)}</span>
              </td>
              <td className="number">{size(event.size)}</td>
              <td className="code">
                <a href={linkTo("lineage", event.flowfile)}>{event.flowfile.slice(0, 8)}</a>
              </td>
            </tr>
          ))}
        </tbody>
      </table>
      {data.more && <p className="muted">These are the newest. Narrow the search to see others.</p>}
    </div>
  );
}

export function SearchView({ processor }: { processor: string }) {
  const names = useLive((store) => store.flow.processors.map(({ name }) => name).join("\n"));
  const [search, setSearch] = useState<{ round: number; query: Query }>({ round: 0, query: { processor } });
  const submit = (event: FormEvent<HTMLFormElement>) => {
    event.preventDefault();
    setSearch({ round: search.round + 1, query: queryOf(event.currentTarget) });
  };
  const choice = (title: string, name: string, options: string[], chosen = "") => (
    <label>
      {title}
      <select name={name} defaultValue={chosen}>
        <option value="">any</option>
        {[...new Set([...options, chosen])].map((option) => option && <option key={option}>{option}</option>)}
      </select>
    </label>
  );
  return (
    <section className="view">
      <form onSubmit={submit}>
        <label className="grow">
          Attribute
          <input name="attribute" type="search" placeholder="name=value, any part of a value, or a uuid" />
        </label>
        {choice("Processor", "processor", names.split("\n"), processor)}
        {choice("Event", "type", eventTypes)}
        <label>
          From
          <input name="since" type="datetime-local" step="1" />
        </label>
        <label>
          Until
          <input name="until" type="datetime-local" step="1" />
        </label>
        <button type="submit" className="primary">
          Search
        </button>
      </form>
      <Results key={search.round} query={search.query} />
    </section>
  );
}
