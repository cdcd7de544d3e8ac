import { useState } from "react";

/** Pages through what the server gives only forwards, by keeping where each page began. */
export function usePages<Start>(first: Start) {
  const [starts, setStarts] = useState<Start[]>([]);
  const pager = (next: Start | undefined) =>
    (starts.length > 0 || next !== undefined) && (
      <div className="buttons pager">
        <button type="button" disabled={starts.length === 0} onClick={() => setStarts(starts.slice(0, -1))}>
          Previous
        </button>
        <button type="button" disabled={next === undefined} onClick={() => next !== undefined && setStarts([...starts, next])}>
          Next
        </button>
      </div>
    );
  return { start: starts.at(-1) ?? first, pager };
}
