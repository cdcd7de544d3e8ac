// biome-ignore-all lint/suspicious/noArrayIndexKey: rows and columns are known only by their places
import { useCallback } from "react";
import { api, type FlowFile, root, type Schemas, useAnswer } from "../api";
import { count, moment, size } from "../format";
import { useLive } from "../live";
import { Action } from "../parts/Action";
import { Dialog } from "../parts/Dialog";
import { Icon } from "../parts/Icon";
import { Note } from "../parts/Note";
import { usePages } from "../parts/Pager";
import { Pairs } from "../parts/Pairs";
import { linkTo } from "../route";
import { useRetry } from "./queues";

function Rows({ preview, offset, marked }: { preview: Schemas["Preview"]; offset: number; marked?: string }) {
  if (preview.text !== undefined) return <pre>{preview.text ? preview.text + (preview.more ? "…" : "") : "It has no content."}</pre>;
  return (
    // biome-ignore lint/a11y/noNoninteractiveTabindex: the keyboard has to be able to scroll it
    <div className="scroll" tabIndex={0}>
      <table className="code" aria-label="Rows">
        <thead>
          <tr>
            <th className="number">#</th>
            {preview.columns.map((column, index) => (
              <th key={index}>
                {column.name === marked && <Icon name="failing" />}
                {column.name}
                <small>{column.type}</small>
              </th>
            ))}
          </tr>
        </thead>
        <tbody>
          {preview.rows.map((row, number) => (
            <tr key={number}>
              <td className="number muted">{count(offset + number + 1)}</td>
              {row.map((cell, index) => (
                <td key={index} title={cell ?? undefined} data-tone={preview.columns[index]?.name === marked ? "bad" : undefined}>
                  {cell ?? <i className="muted">NULL</i>}
                </td>
              ))}
            </tr>
          ))}
        </tbody>
      </table>
    </div>
  );
}

interface Props {
  queue: string;
  file: FlowFile;
  onClose: () => void;
  onMoved: () => void;
}

export function FlowFileDialog({ queue, file, onClose, onMoved }: Props) {
  const held = useLive((store) => store.queues.get(queue)?.held);
  const retry = useRetry(queue);
  const { start: offset, pager } = usePages(0);
  const { position } = file;
  const { data: preview, error } = useAnswer(
    useCallback(
      (signal) =>
        api.GET("/queues/{queue}/flowfiles/{position}/preview", { params: { path: { queue, position }, query: { offset } }, signal }),
      [queue, position, offset],
    ),
  );
  const download = (path: string, text: string) => (
    <a className="button" download href={`${root}/queues/${encodeURIComponent(queue)}/flowfiles/${position}/${path}`}>
      <Icon name="download" />
      {text}
    </a>
  );
  const retryThis = async () => {
    const outcome = await retry({ ids: [file.id] });
    onMoved();
    onClose();
    return outcome;
  };
  return (
    <Dialog wide title={`Flowfile ${file.id}`} onClose={onClose}>
      <div className="buttons">
        <span className="muted grow">{`${size(file.size)} in ${queue}, entered ${moment(file.entered)}`}</span>
        {held && (
          <Action icon="retry" run={retryThis}>
            Retry
          </Action>
        )}
        <a className="button" href={linkTo("lineage", file.id)}>
          Lineage
        </a>
        {preview && download("content", "As it is")}
        {preview && preview.text === undefined && download("rows.csv", "CSV")}
        {preview && preview.text === undefined && download("rows.jsonl", "JSON lines")}
      </div>
      <Note>{file.reason}</Note>
      <Note tone="plain" icon="info">
        {error}
      </Note>
      <div className="halves">
        <section>
          {preview && <Rows preview={preview} offset={offset} marked={file.attributes["putdatabaserecord.column"]} />}
          {pager(preview?.more && preview.rows.length > 0 ? offset + preview.rows.length : undefined)}
        </section>
        <section className="attributes" aria-label="Attributes">
          <h3>Attributes</h3>
          <Pairs code pairs={Object.entries(file.attributes)} />
        </section>
      </div>
    </Dialog>
  );
}
