import { ViewportPortal } from "@xyflow/react";
import type { Frame } from "./groups";

export function GroupFrames({ frames }: { frames: Frame[] }) {
  return (
    <ViewportPortal>
      {frames.map(({ path, name, x, y, width, height }) => (
        <div key={path} className="group" data-group={path} style={{ left: x - width / 2, top: y - height / 2, width, height }}>
          {name}
        </div>
      ))}
    </ViewportPortal>
  );
}
