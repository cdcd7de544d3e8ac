import { type Box, border, card, cardAt, curve, label, overlap, type Point, shifted } from "./geometry";
import type { Layout, Link, Way } from "./layout";

export type Route = { path: string; label: Point };

const mostTries = 24;
const detour = 0.06;

/** Gives each link a path, with a label that covers no card or other label and, if it can, no line. */
export function routeLinks(links: Link[], layout: Layout, moved: Map<string, Point>): (Link & Route)[] {
  const cards = new Map([...layout.corners].map(([name, corner]) => [name, cardAt(moved.get(name) ?? corner)]));
  const plannedFor = (link: Link) => (moved.has(link.from) || moved.has(link.to) ? undefined : layout.ways.get(link.name));
  const taken: Box[] = [...cards.values()];
  const lines: Box[] = [];
  const take = (from: Box, to: Box, way: Way) => {
    taken.push({ ...way.label, ...label });
    lines.push(...dotsAlong(from, to, way));
    return way;
  };
  const clashes = (from: Box, to: Box, way: Way) => {
    const own = { ...way.label, ...label };
    const dots = dotsAlong(from, to, way);
    if (taken.some((box) => overlap(box, own))) return Number.POSITIVE_INFINITY;
    const crossed = taken.filter((box) => box !== from && box !== to && dots.some((dot) => overlap(box, dot, 0)));
    return crossed.length + Number(lines.some((dot) => overlap(own, dot, 0)));
  };
  const clearest = (from: Box, to: Box) => {
    const wayAt = (attempt: number) => (from === to ? loop(from, attempt) : bend(from, to, attempt));
    let best = { way: wayAt(0), cost: Number.POSITIVE_INFINITY };
    // A way further out has to be clearer to be better.
    for (let attempt = 0; attempt < mostTries && best.cost > attempt * detour; attempt++) {
      const cost = clashes(from, to, wayAt(attempt)) + attempt * detour;
      if (cost < best.cost) best = { way: wayAt(attempt), cost };
    }
    return best.way;
  };
  // Planned links have the first claim to their room, and loops, which can go on any side, the last.
  const claim = (link: Link) => (plannedFor(link) ? 0 : link.from === link.to ? 2 : 1);
  const routes = new Map<Link, Route>();
  for (const link of links.toSorted((a, b) => claim(a) - claim(b))) {
    const [from, to, planned] = [cards.get(link.from), cards.get(link.to), plannedFor(link)];
    if (!from || !to) continue;
    const way = take(from, to, planned ?? clearest(from, to));
    const path = curve([border(from, way.via[0] ?? to), ...way.via, border(to, way.via.at(-1) ?? from)]);
    routes.set(link, { path, label: way.label });
  }
  return links.flatMap((link) => {
    const route = routes.get(link);
    return route ? { ...link, ...route } : [];
  });
}

/** Points that stand for a way's line. */
function dotsAlong(from: Box, to: Box, { via }: Way): Box[] {
  const corners = [from, ...via, to];
  return corners.slice(1).flatMap((end, index) => {
    const start = corners[index] ?? end;
    const count = Math.min(Math.ceil(Math.hypot(end.x - start.x, end.y - start.y) / 40), 20);
    const dot = (share: number) => ({ ...shifted(start, (end.x - start.x) * share, (end.y - start.y) * share), width: 0, height: 0 });
    return Array.from({ length: count }, (_, step) => dot(step / count));
  });
}

/** The middle, and then further and further out to either side. */
function bend(from: Box, to: Box, attempt: number): Way {
  const [x, y] = [to.x - from.x, to.y - from.y];
  const aside = (36 * Math.ceil(attempt / 2) * (attempt % 2 ? 1 : -1)) / (Math.hypot(x, y) || 1);
  const middle = shifted(from, x / 2 - y * aside, y / 2 + x * aside);
  return { via: [middle], label: middle };
}

/** Below, above, to the left and to the right, and then further out. */
function loop(box: Box, attempt: number): Way {
  const [outwards, upright, ring] = [[1, -1, -1, 1][attempt % 4] ?? 1, attempt % 4 < 2, Math.floor(attempt / 4)];
  if (upright) {
    const middle = shifted(box, 0, outwards * (card.height / 2 + 18 + label.height * (ring * 1.2 + 0.5)));
    const reach = label.width / 2 + 14 + 14 * ring;
    return { via: [shifted(middle, reach, -outwards * 10), middle, shifted(middle, -reach, -outwards * 10)], label: middle };
  }
  const middle = shifted(box, outwards * (card.width / 2 + 24 + label.width * (ring * 1.1 + 0.5)), 0);
  const reach = label.height / 2 + 16 + 14 * ring;
  return { via: [shifted(middle, -outwards * 30, -reach), middle, shifted(middle, -outwards * 30, reach)], label: middle };
}
