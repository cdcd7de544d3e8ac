import { type Box, card, type Point } from "./geometry";

/** The frame of a group. Its path has the names of the groups around it too. */
export interface Frame extends Box {
  path: string;
  name: string;
}

const margin = 16;
const titleHeight = 14;

/** The paths of a group and of those around it, outermost first. */
export function pathsOf(group = "") {
  const names = group.split("/").flatMap((name) => name.trim() || []);
  return names.map((_, index) => names.slice(0, index + 1).join("/"));
}

/** Frames follow their members, wherever those are dragged. */
export function framesAround(members: { group?: string; corner: Point }[]): Frame[] {
  const edges = new Map<string, { left: number; top: number; right: number; bottom: number }>();
  for (const { group, corner } of members) {
    const paths = pathsOf(group);
    paths.forEach((path, index) => {
      const levels = paths.length - index;
      const { left = Infinity, top = Infinity, right = -Infinity, bottom = -Infinity } = edges.get(path) ?? {};
      edges.set(path, {
        left: Math.min(left, corner.x - levels * margin),
        top: Math.min(top, corner.y - levels * (margin + titleHeight)),
        right: Math.max(right, corner.x + card.width + levels * margin),
        bottom: Math.max(bottom, corner.y + card.height + levels * margin),
      });
    });
  }
  return [...edges].map(([path, { left, top, right, bottom }]) => ({
    path,
    name: path.slice(path.lastIndexOf("/") + 1),
    x: (left + right) / 2,
    y: (top + bottom) / 2,
    width: right - left,
    height: bottom - top,
  }));
}
