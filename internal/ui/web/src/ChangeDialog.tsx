import { useState } from "react";
import { answerOf, api, reasonOf, useAnswer } from "./api";
import { Action } from "./parts/Action";
import { Dialog } from "./parts/Dialog";
import { Note } from "./parts/Note";

const readChange = (signal: AbortSignal) => api.GET("/flow/change", { signal });

export function ChangeDialog({ onClose }: { onClose: () => void }) {
  const { data: change, error } = useAnswer(readChange);
  const [refusal, setRefusal] = useState("");
  const apply = () =>
    answerOf(api.POST("/flow/apply", { body: { revision: change?.revision } })).then(
      () => {
        onClose();
        return "The changed flow is running.";
      },
      (cause) => setRefusal(`It was not applied: ${reasonOf(cause)}`),
    );
  return (
    <Dialog title={change?.valid === false ? "The file is not valid" : "Apply these changes?"} onClose={onClose}>
      <Note>{error}</Note>
      {change && change.problems.length > 0 && <pre>{change.problems.join("\n")}</pre>}
      {change?.valid && (
        <>
          <div className="scroll">
            <table className="code wrapped">
              <thead>
                <tr>
                  <th>Setting</th>
                  <th>Running</th>
                  <th>In the file</th>
                </tr>
              </thead>
              <tbody>
                {change.differences.map(({ path, before, after }) => (
                  <tr key={path}>
                    <td>{path}</td>
                    <td>{before ? <del>{before}</del> : <i className="muted">not set</i>}</td>
                    <td>{after ? <ins>{after}</ins> : <i className="muted">removed</i>}</td>
                  </tr>
                ))}
              </tbody>
            </table>
          </div>
          <p className="muted">
            What is queued stays, and is handled under the new settings. Tasks under way roll back and start again. A new or renamed source
            fetches everything.
          </p>
          <Note>{refusal}</Note>
          <div className="buttons end">
            <Action className="primary" run={apply}>
              Apply
            </Action>
          </div>
        </>
      )}
    </Dialog>
  );
}
