import dagre from "@dagrejs/dagre";
import { card, label, type Point, shifted } from "./geometry";
import { pathsOf } from "./groups";

export interface Link {
  name: string;
  from: string;
  to: string;
}

interface Member {
  name: string;
  position?: Point;
  group?: string;
}

/** What decides the layout. */
export interface Shape {
  processors: Member[];
  links: Link[];
}

/** The way of a link between its ends: the points that it passes, and its label. */
export interface Way {
  via: Point[];
  label: Point;
}

export interface Layout {
  corners: Map<string, Point>;
  /** A link has none if it is to go straight. */
  ways: Map<string, Way>;
}

/** The width of a screen over its height, roughly. */
const aspect = 2.1;
const fewColumns = 8;
const bandGap = label.height + 50;
const loopRoom = label.height + 24;

/** Puts processors where the flow says, and lays the others out below them. */
export function layOut({ processors, links }: Shape): Layout {
  const placed = new Map(processors.flatMap(({ name, position }) => (position ? [[name, position] as const] : [])));
  const top = Math.max(0, ...[...placed.values()].map((corner) => corner.y + card.height + bandGap));
  const free = processors.filter(({ name }) => !placed.has(name));
  const { corners, ways } = arrange(
    free,
    links.filter(({ from, to }) => !placed.has(from) && !placed.has(to)),
    top,
  );
  return { corners: new Map([...placed, ...corners]), ways };
}

interface Ranked extends Point {
  name: string;
  height: number;
}

function rank(members: Member[], links: Link[]) {
  const graph = new dagre.graphlib.Graph({ multigraph: true, compound: true }).setGraph({
    rankdir: "LR",
    ranksep: 44,
    nodesep: 40,
    edgesep: 14,
  });
  // Dagre keeps nodes as the keys of plain objects, where some names would not be safe.
  const key = (name: string) => `:${name}`;
  // It puts the first at the bottom.
  for (const { name, group } of members.toReversed()) {
    const loops = links.filter(({ from, to }) => from === name && to === name).length;
    graph.setNode(key(name), { width: card.width, height: card.height + 2 * loopRoom * Math.ceil(loops / 2) });
    pathsOf(group).reduceRight((inner, path) => {
      graph.setNode(`/${path}`, {}).setParent(inner, `/${path}`);
      return `/${path}`;
    }, key(name));
  }
  const between = links.filter(({ from, to }) => from !== to);
  for (const { name, from, to } of between.toReversed()) graph.setEdge(key(from), key(to), { ...label, labelpos: "c" }, name);
  dagre.layout(graph);
  return {
    nodes: members.map(({ name }): Ranked => ({ ...graph.node(key(name)), name })),
    edges: between.map((link) => {
      const { points, x, y } = graph.edge(key(link.from), key(link.to), link.name);
      return { ...link, via: (points as Point[]).slice(1, -1), label: { x, y } as Point };
    }),
  };
}

interface Band {
  left: number;
  right: number;
  top: number;
  bottom: number;
}

/** Cuts the columns into bands, as many as bring the whole closest to the shape of a screen. */
function cutIntoBands(nodes: Ranked[], links: Link[], mayFold: boolean): Band[] {
  const xOf = new Map(nodes.map(({ name, x }) => [name, x]));
  const crossing = (edge: number) => links.filter(({ from, to }) => (xOf.get(from) ?? 0) > edge !== (xOf.get(to) ?? 0) > edge).length;
  const columns = [...new Set(nodes.map((node) => node.x))].sort((a, b) => a - b);
  let best: { bands: Band[]; extent: number } = { bands: [], extent: Number.POSITIVE_INFINITY };
  for (let length = columns.length; length >= Math.min(columns.length, mayFold ? 3 : Infinity) && length > 0; length--) {
    const bands: Band[] = [];
    for (let first = 0; first < columns.length; first += length) {
      const xs = columns.slice(first, first + length);
      const [left, right] = [Math.min(...xs), Math.max(...xs)];
      const within = nodes.filter(({ x }) => left <= x && x <= right);
      const top = Math.min(...within.map(({ y, height }) => y - height / 2));
      bands.push({ left, right, top, bottom: Math.max(...within.map(({ y, height }) => y + height / 2)) });
    }
    const width = Math.max(...bands.map(({ left, right }) => right - left + card.width));
    const extent = Math.max(width, aspect * bands.reduce((sum, { top, bottom }) => sum + bottom - top + bandGap, -bandGap));
    // A fold has to be worth it, and a small flow is better unfolded than tangled.
    const tangled = columns.length <= fewColumns && bands.some(({ right }) => crossing(right) > 2);
    if (!tangled && extent < best.extent * (best.bands.length === 1 ? 0.8 : 1)) best = { bands, extent };
  }
  return best.bands;
}

/** A long flow winds like a channel down a hillside: every other band runs from right to left. */
function arrange(members: Member[], links: Link[], top: number): Layout {
  const { nodes, edges } = rank(members, links);
  // A fold through a group would put strangers in its frame.
  const bands = cutIntoBands(nodes, links, !members.some(({ group }) => group));
  const width = Math.max(...bands.map(({ left, right }) => right - left));
  const moves = new Map<string, (point: Point) => Point>();
  let below = top;
  bands.forEach((band, index) => {
    const lift = below - band.top;
    const move = ({ x, y }: Point) => ({ x: card.width / 2 + (index % 2 ? width - (x - band.left) : x - band.left), y: y + lift });
    for (const node of nodes) if (band.left <= node.x && node.x <= band.right) moves.set(node.name, move);
    below += band.bottom - band.top + bandGap;
  });
  const layout: Layout = { corners: new Map(), ways: new Map() };
  for (const node of nodes) layout.corners.set(node.name, shifted(moves.get(node.name)?.(node) ?? node, -card.width / 2, -card.height / 2));
  for (const edge of edges) {
    const move = moves.get(edge.from);
    if (move && move === moves.get(edge.to)) layout.ways.set(edge.name, { via: edge.via.map(move), label: move(edge.label) });
  }
  return layout;
}
