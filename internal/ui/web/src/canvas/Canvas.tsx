import {
  Background,
  ControlButton,
  Controls,
  getViewportForBounds,
  MiniMap,
  type NodeChange,
  ReactFlow,
  ReactFlowProvider,
  useReactFlow,
  useStore,
} from "@xyflow/react";
import { useEffect, useState } from "react";
import { useLive } from "../live";
import { Icon } from "../parts/Icon";
import { go, useRoute } from "../route";
import { GroupFrames } from "./GroupFrames";
import { type Box, cardAt, label } from "./geometry";
import { ProcessorCard } from "./ProcessorCard";
import { Arrowheads, QueueLine } from "./QueueEdge";
import { useGraph } from "./useGraph";

const nodeTypes = { processor: ProcessorCard };
const edgeTypes = { queue: QueueLine };
const [leastZoom, mostZoom, mostFitted] = [0.01, 2, 1.15];
/** Below this zoom small text cannot be read, and is not drawn. */
const farZoom = 0.42;
/** A flow of more processors gets a map, and no moving water. */
const many = 30;

function boundsOf(boxes: Box[]) {
  const x = Math.min(...boxes.map((box) => box.x - box.width / 2));
  const y = Math.min(...boxes.map((box) => box.y - box.height / 2));
  const [right, bottom] = [Math.max(...boxes.map((box) => box.x + box.width / 2)), Math.max(...boxes.map((box) => box.y + box.height / 2))];
  return { x, y, width: right - x, height: bottom - y };
}

function Graph({ storageKey }: { storageKey: string }) {
  const [view, subject] = useRoute();
  const { nodes, edges, frames, routes, layout, moved, place } = useGraph(storageKey, view === "processor" ? subject : "");
  const { setViewport } = useReactFlow();
  const [width, height] = [useStore((state) => state.width), useStore((state) => state.height)];
  const far = useStore((state) => state.transform[2] < farZoom);
  // It stays fitted to the window until someone pans or zooms. Each request to fit has a new number.
  const [fitting, setFitting] = useState(1);
  const fit = () => setFitting(fitting + 1);

  // biome-ignore lint/correctness/useExhaustiveDependencies: a drag must not move the view
  useEffect(() => {
    if (!fitting || !width || nodes.length === 0) return;
    const bounds = boundsOf([
      ...frames,
      ...nodes.map((node) => cardAt(node.position)),
      ...routes.map((route) => ({ ...route.label, ...label })),
    ]);
    setViewport(getViewportForBounds(bounds, width, height, leastZoom, mostFitted, "28px"));
  }, [fitting, width, height, layout]);

  const change = (changes: NodeChange[]) => {
    for (const next of changes) {
      if (next.type === "position" && next.position) place(new Map(moved).set(next.id, next.position));
      if (next.type === "select" && next.selected) go("processor", next.id);
    }
  };
  const tidy = () => {
    place(new Map());
    fit();
  };
  return (
    <ReactFlow
      className={`${far ? "far" : ""} ${nodes.length > many ? "still" : ""}`}
      aria-label="The flow"
      nodes={nodes}
      edges={edges}
      nodeTypes={nodeTypes}
      edgeTypes={edgeTypes}
      onNodesChange={change}
      onPaneClick={() => go("flow")}
      onMove={(event) => event && setFitting(0)}
      minZoom={leastZoom}
      maxZoom={mostZoom}
      nodeDragThreshold={3}
      nodeClickDistance={3}
      nodesConnectable={false}
      edgesFocusable={false}
      selectNodesOnDrag={false}
      deleteKeyCode={null}
      selectionKeyCode={null}
      multiSelectionKeyCode={null}
      panActivationKeyCode={null}
    >
      <Arrowheads />
      <GroupFrames frames={frames} />
      {!far && <Background gap={22} size={1.4} />}
      <Controls showInteractive={false} showFitView={false} onZoomIn={() => setFitting(0)} onZoomOut={() => setFitting(0)}>
        <ControlButton onClick={fit} title="Fit" aria-label="Fit">
          <Icon name="fit" />
        </ControlButton>
        <ControlButton onClick={tidy} title="Undo dragging" aria-label="Undo dragging" disabled={moved.size === 0}>
          <Icon name="tidy" />
        </ControlButton>
      </Controls>
      {nodes.length > many && !fitting && <MiniMap pannable zoomable />}
    </ReactFlow>
  );
}

export function Canvas() {
  const storageKey = useLive((store) => `positions:${store.flow.name}`);
  return (
    <div className="canvas">
      <ReactFlowProvider>
        <Graph key={storageKey} storageKey={storageKey} />
      </ReactFlowProvider>
    </div>
  );
}
