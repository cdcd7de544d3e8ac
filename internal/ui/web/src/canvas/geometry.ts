export interface Point {
  x: number;
  y: number;
}

export interface Size {
  width: number;
  height: number;
}

/** A box is known by its centre. */
export type Box = Point & Size;

export const card: Size = { width: 232, height: 132 };
export const label: Size = { width: 132, height: 58 };

export const shifted = (point: Point, x: number, y: number): Point => ({ x: point.x + x, y: point.y + y });
export const cardAt = (corner: Point): Box => ({ ...shifted(corner, card.width / 2, card.height / 2), ...card });

export function overlap(a: Box, b: Box, gap = 6) {
  return Math.abs(a.x - b.x) < (a.width + b.width) / 2 + gap && Math.abs(a.y - b.y) < (a.height + b.height) / 2 + gap;
}

/** Where a line from the centre towards a point leaves the box. */
export function border(box: Box, towards: Point): Point {
  const [x, y] = [towards.x - box.x, towards.y - box.y];
  const reach = Math.min((box.width / 2 + 1) / Math.abs(x), (box.height / 2 + 1) / Math.abs(y), 1);
  return shifted(box, x * reach, y * reach);
}

/** A smooth SVG path through the points. */
export function curve(points: Point[]) {
  const spell = (point: Point) => `${point.x.toFixed(1)} ${point.y.toFixed(1)}`;
  const control = (at: Point, from: Point, to: Point, towards: Point) => {
    const scale = Math.hypot(towards.x - at.x, towards.y - at.y) / 3 / (Math.hypot(to.x - from.x, to.y - from.y) || 1);
    return spell(shifted(at, (to.x - from.x) * scale, (to.y - from.y) * scale));
  };
  return points
    .map((to, index) => {
      const from = points[index - 1];
      if (!from) return `M${spell(to)}`;
      return `C${control(from, points[index - 2] ?? from, to, to)} ${control(to, points[index + 1] ?? to, from, from)} ${spell(to)}`;
    })
    .join("");
}
