import { memo } from "react";

const [width, height] = [96, 30];

export const Sparkline = memo(function Sparkline({ values }: { values: number[] }) {
  const highest = Math.max(...values, Number.MIN_VALUE);
  const points = values.map((value, index) => {
    return `${((index / (values.length - 1)) * width).toFixed(1)},${(height - 1 - (value / highest) * (height - 3)).toFixed(1)}`;
  });
  return (
    <svg className="sparkline" viewBox={`0 0 ${width} ${height}`} preserveAspectRatio="none" aria-hidden="true">
      <polygon points={`0,${height} ${points.join(" ")} ${width},${height}`} />
      <polyline points={points.join(" ")} />
    </svg>
  );
});
