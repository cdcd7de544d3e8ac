import { useCallback, useState } from "react";
import { api, type Schemas, useAnswer } from "../api";
import { count } from "../format";
import { useLive } from "../live";
import { Note } from "../parts/Note";
import { SetAside } from "./SetAside";
import { Tables } from "./Tables";
import { Targets } from "./Targets";

const mostRemarks = 500;

function Remarks({ remarks, none }: { remarks: { table?: string; kind: string; text: string }[]; none: string }) {
  if (remarks.length === 0) return <p className="muted">{none}</p>;
  return (
    <div className="scroll">
      <table className="wrapped">
        <thead>
          <tr>
            <th>Table</th>
            <th>Kind</th>
            <th>What</th>
          </tr>
        </thead>
        <tbody>
          {remarks.slice(0, mostRemarks).map(({ table, kind, text }, index) => (
            // biome-ignore lint/suspicious/noArrayIndexKey: two remarks can be alike
            <tr key={index}>
              <th>{table}</th>
              <td className="muted">{kind}</td>
              <td>{text}</td>
            </tr>
          ))}
        </tbody>
      </table>
      {remarks.length > mostRemarks && <p className="muted">And {count(remarks.length - mostRemarks)} more: search for a table.</p>}
    </div>
  );
}

function Parts({ migration: m }: { migration: Schemas["Migration"] }) {
  const [part, setPart] = useState("Tables");
  const [search, setSearch] = useState("");
  const [table, setTable] = useState("");
  const found = (...texts: (string | undefined)[]) => texts.some((text) => text?.toLowerCase().includes(search.trim().toLowerCase()));
  const show = (name: string, ofTable = "") => {
    setPart(name);
    setTable(ofTable);
  };
  const parts = { Tables: m.tables.length, "Set aside": m.set_aside, Problems: m.problems.length, Notes: m.notes.length };
  const notes = m.notes.map((note) => ({ ...note, text: `${note.subject}: ${note.text}${note.fix ? ` (${note.fix})` : ""}` }));
  return (
    <>
      <div className="buttons">
        <div className="switch">
          {Object.entries(parts).map(([name, total]) => (
            <button key={name} type="button" aria-pressed={part === name} onClick={() => show(name)}>
              {name} <span className="muted">{count(total)}</span>
            </button>
          ))}
        </div>
        {part !== "Set aside" && (
          <input
            type="search"
            aria-label="Search"
            placeholder="Search"
            value={search}
            onChange={(event) => setSearch(event.target.value)}
          />
        )}
        <span className="muted clipped grow ends" title={`${m.source} → ${m.target}`}>
          {m.source && `${m.source} → ${m.target}`}
        </span>
      </div>
      {part === "Tables" && (
        <Tables
          tables={m.tables.filter((t) => found(t.name, t.target, t.status, t.strategy, t.verified))}
          onSetAside={(name) => show("Set aside", name)}
        />
      )}
      {part === "Set aside" && <SetAside key={table} queue={m.set_aside_queue} table={table} expected={m.set_aside} />}
      {part === "Problems" && (
        <Remarks
          remarks={m.problems.filter((p) => found(p.table, p.text)).map((p) => ({ ...p, kind: "problem" }))}
          none="No problem was found."
        />
      )}
      {part === "Notes" && <Remarks remarks={notes.filter((note) => found(note.table, note.kind, note.text))} none="There are no notes." />}
    </>
  );
}

function OneTarget({ target }: { target?: number }) {
  const read = useCallback((signal: AbortSignal) => api.GET("/migration", { params: { query: { target } }, signal }), [target]);
  const { data: asked, error } = useAnswer(read, 700);
  const data = useLive((store) => store.other_migrations?.find(({ number }) => number === target) ?? store.migration) ?? asked;
  return data ? <Parts migration={data} /> : <Note>{error}</Note>;
}

export function MigrationView({ target }: { target?: number }) {
  const targets = useLive((store) => store.progress?.targets);
  const chosen = (targets?.find(({ number }) => number === target) ?? targets?.[0])?.number;
  return (
    <section className="view">
      {targets && <Targets targets={targets} chosen={chosen} />}
      <OneTarget key={chosen} target={chosen} />
    </section>
  );
}
