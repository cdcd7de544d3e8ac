import type { Tone } from "./Badge";

/** The figure always stands beside it in words. With no share, it shows only that work goes on. */
export function Bar({ share, tone = "active" }: { share: number | null; tone?: Tone }) {
  return (
    <span className="bar" data-tone={tone} data-unknown={share === null || undefined} aria-hidden="true">
      <span style={{ transform: `scaleX(${Math.min(share ?? 1, 1)})` }} />
    </span>
  );
}
