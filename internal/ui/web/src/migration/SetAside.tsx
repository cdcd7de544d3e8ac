import { useState } from "react";
import type { FlowFile } from "../api";
import { FlowFileDialog } from "../panels/FlowFileDialog";
import { useListing, useRetry } from "../panels/queues";
import { Action } from "../parts/Action";
import { Note } from "../parts/Note";

const tableAttribute = "migration.table";

const none = {
  ever: "No rows were set aside.",
  anymore:
    "They have been retried or discarded. Retried rows count as set aside until they are loaded: if the run is over, repeat its command.",
};

/** The rows that were set aside: those of one table, or of all. */
export function SetAside({ queue, table, expected }: { queue: string; table: string; expected: number }) {
  const { files, error, pager, reload } = useListing(queue, table && `${tableAttribute}=${table}`);
  const retry = useRetry(queue);
  const [opened, setOpened] = useState<FlowFile>();
  if (!files?.length) {
    return (
      <>
        <Note>{error}</Note>
        {files && <p className="muted">{expected > 0 ? none.anymore : none.ever}</p>}
        {pager}
      </>
    );
  }
  return (
    <>
      <div className="scroll">
        <table className="wrapped" aria-label="Rows set aside">
          <thead>
            <tr>
              {["Table", "Key", "Column", "Reason", "Row"].map((title) => (
                <th key={title}>{title}</th>
              ))}
            </tr>
          </thead>
          <tbody>
            {files.map((file) => (
              <tr key={file.position}>
                <th>{file.attributes[tableAttribute]}</th>
                <td className="code">{file.attributes["putdatabaserecord.key"]}</td>
                <td className="code">{file.attributes["putdatabaserecord.column"]}</td>
                <td>{file.reason}</td>
                <td>
                  <button type="button" onClick={() => setOpened(file)}>
                    Open
                  </button>
                </td>
              </tr>
            ))}
          </tbody>
        </table>
      </div>
      <div className="buttons">
        <Action icon="retry" run={() => retry(table ? { having: { [tableAttribute]: table } } : {}).finally(reload)}>
          {table ? `Retry those of ${table}` : "Retry all"}
        </Action>
        {pager}
      </div>
      {opened && <FlowFileDialog queue={queue} file={opened} onClose={() => setOpened(undefined)} onMoved={reload} />}
    </>
  );
}
