import type { Node } from "@xyflow/react";
import { useMemo, useRef, useState } from "react";
import { useLive } from "../live";
import { share } from "../share";
import { card, type Point } from "./geometry";
import { framesAround } from "./groups";
import { layOut, type Shape } from "./layout";
import type { QueueEdge } from "./QueueEdge";
import { routeLinks } from "./routes";

function useShared<T>(next: T): T {
  const last = useRef(next);
  last.current = share(last.current, next);
  return last.current;
}

/** The nodes and edges, which change only with the flow's shape, a drag or the selection. Each finds its own live figures. */
export function useGraph(storageKey: string, selected: string) {
  const spelt = useLive(({ flow }) =>
    JSON.stringify({
      processors: flow.processors.map(({ name, position, group }) => ({ name, position, group })),
      links: flow.queues.filter((queue) => queue.to).map(({ name, from, to }) => ({ name, from, to })),
    } satisfies Shape),
  );
  const shape: Shape = useMemo(() => JSON.parse(spelt), [spelt]);
  const layout = useMemo(() => layOut(shape), [shape]);
  const [moved, setMoved] = useState(() => new Map<string, Point>(JSON.parse(localStorage.getItem(storageKey) ?? "[]")));

  const cornerOf = (name: string) => moved.get(name) ?? layout.corners.get(name) ?? { x: 0, y: 0 };
  const frames = framesAround(shape.processors.map(({ name, group }) => ({ group, corner: cornerOf(name) })));
  const nodes = shape.processors.map(
    ({ name }): Node => ({
      id: name,
      type: "processor",
      data: {},
      position: cornerOf(name),
      selected: name === selected,
      ariaLabel: `Processor ${name}`,
      ...card,
      measured: card,
    }),
  );
  const routes = useMemo(() => routeLinks(shape.links, layout, moved), [shape, layout, moved]);
  const edges = routes.map(({ name, from, to, path, label }): QueueEdge => {
    return { id: name, type: "queue", source: from, target: to, data: { path, label } };
  });
  const place = (positions: Map<string, Point>) => {
    localStorage.setItem(storageKey, JSON.stringify([...positions]));
    setMoved(positions);
  };
  return { nodes: useShared(nodes), edges: useShared(edges), frames, routes, layout, moved, place };
}
