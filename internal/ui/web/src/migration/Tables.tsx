import { useVirtualizer } from "@tanstack/react-virtual";
import { type ReactNode, useRef, useState } from "react";
import type { Schemas } from "../api";
import { count, percent, size, span } from "../format";
import { Badge, type Look } from "../parts/Badge";
import { Bar } from "../parts/Bar";

type Table = Schemas["Table"];

const rowHeight = 36;
const byName = new Intl.Collator("en", { numeric: true }).compare;

/** In the order of the first sort: after the flawed, what is being worked on. */
const statusLooks: Record<Table["status"], Look> = {
  loading: ["active", "running", "loading"],
  loaded: ["active", "waiting", "loaded"],
  indexed: ["active", "waiting", "indexed"],
  "schema created": ["plain", "idle", "schema created"],
  waiting: ["plain", "idle", "waiting"],
  verified: ["good", "done", "done"],
};
const statuses = Object.keys(statusLooks);

function Verification({ table: { verified, status } }: { table: Table }) {
  if (verified) return <Badge look={verified === "differs" ? ["bad", "failing", verified] : ["good", "done", verified]} />;
  return <span className="muted">{status === "verified" ? "not checked" : "not yet"}</span>;
}

const isFlawed = (table: Table) => table.status === "verified" && (table.verified === "differs" || table.set_aside > 0);

function Share({ table }: { table: Table }) {
  const { done, status } = table;
  return (
    <span className="share">
      <Bar share={done ?? (status === "loading" ? null : 0)} tone={isFlawed(table) ? "warn" : done === 1 ? "good" : "active"} />
      <span>{done !== null && !isFlawed(table) && percent(done)}</span>
    </span>
  );
}

interface Column {
  title: string;
  width?: number;
  number?: boolean;
  key: (table: Table) => number | string;
  cell: (table: Table) => ReactNode;
}

function columnsWith(onSetAside: (table: string) => void): Column[] {
  const figure = (title: string, width: number, key: (table: Table) => number, spell = count): Column => {
    return { title, width, number: true, key, cell: (table) => spell(key(table)) };
  };
  const setAside = (t: Table) => (
    <button type="button" className="quiet" aria-label={`The rows set aside from ${t.name}`} onClick={() => onSetAside(t.name)}>
      <Badge look={["warn", "held", count(t.set_aside)]} />
    </button>
  );
  return [
    { title: "Table", key: (t) => t.name, cell: (t) => <b title={`${t.name} → ${t.target}`}>{t.name}</b> },
    {
      title: "Status",
      width: 150,
      key: (t) => (isFlawed(t) ? -1 : statuses.indexOf(t.status)),
      cell: (t) => <Badge look={isFlawed(t) ? ["warn", "failing", "incomplete"] : statusLooks[t.status]} />,
    },
    { title: "Loaded", width: 170, key: (t) => t.done ?? 0, cell: (t) => <Share table={t} /> },
    { title: "Strategy", width: 105, key: (t) => t.strategy, cell: (t) => t.strategy },
    figure("Read", 120, (t) => t.read),
    figure("Written", 120, (t) => t.written),
    { ...figure("Set aside", 105, (t) => t.set_aside), cell: (t) => (t.set_aside > 0 ? setAside(t) : 0) },
    figure("Size", 85, (t) => t.bytes, size),
    figure("Time", 105, (t) => t.seconds, span),
    { title: "Verified", width: 130, key: (t) => t.verified, cell: (t) => <Verification table={t} /> },
  ];
}

/** Only the rows in sight are drawn. */
export function Tables({ tables, onSetAside }: { tables: Table[]; onSetAside: (table: string) => void }) {
  const columns = columnsWith(onSetAside);
  const [sort, setSort] = useState({ title: "Status", sign: 1 });
  const key = columns.find(({ title }) => title === sort.title)?.key ?? (() => 0);
  const sorted = tables.toSorted((a, b) => {
    const [first, second] = [key(a), key(b)];
    return sort.sign * (typeof first === "number" ? first - Number(second) : byName(first, String(second)));
  });
  const scroller = useRef<HTMLDivElement>(null);
  const items = useVirtualizer({
    count: sorted.length,
    getScrollElement: () => scroller.current,
    estimateSize: () => rowHeight,
    overscan: 10,
  }).getVirtualItems();
  const [first, end] = [items[0]?.index ?? 0, (items.at(-1)?.index ?? -1) + 1];
  return (
    <div className="scroll" ref={scroller}>
      <table className="fixed" aria-label="Tables" aria-rowcount={sorted.length + 1}>
        <thead>
          <tr>
            {columns.map(({ title, width, number }) => (
              <th
                key={title}
                style={{ width }}
                className={number ? "number" : undefined}
                aria-sort={title !== sort.title ? undefined : sort.sign > 0 ? "ascending" : "descending"}
              >
                <button type="button" onClick={() => setSort({ title, sign: title === sort.title ? -sort.sign : number ? -1 : 1 })}>
                  {title}
                </button>
              </th>
            ))}
          </tr>
        </thead>
        <tbody>
          <tr style={{ height: first * rowHeight }} />
          {sorted.slice(first, end).map((table, index) => (
            <tr key={table.name} style={{ height: rowHeight }} aria-rowindex={first + index + 2}>
              {columns.map(({ title, number, cell }) => (
                <td key={title} className={number ? "number" : undefined}>
                  {cell(table)}
                </td>
              ))}
            </tr>
          ))}
          <tr style={{ height: (sorted.length - end) * rowHeight }} />
        </tbody>
      </table>
      {sorted.length === 0 && <p className="muted">No table is found.</p>}
    </div>
  );
}
