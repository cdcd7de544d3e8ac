const ring = "M14 8A6 6 0 1 1 2 8a6 6 0 0 1 12 0";

const outlines = {
  idle: ring,
  running: "M3 3.5 7.5 8 3 12.5M8.5 3.5 13 8l-4.5 4.5",
  follow: "M1.5 8h3l2-4.5 3 9 2-4.5h3",
  blocked: "M2 8h8M7 4.5 10.5 8 7 11.5M13.5 3v10",
  waiting: `${ring}M8 4.8V8l2.2 1.4`,
  failing: "M8 2 14.5 13.5h-13zM8 6.5v3M8 11.5v.01",
  stop: "M4.5 4.5h7v7h-7z",
  start: "M5 3.5v9L12 8z",
  step: "M3.5 3.5v9L10 8zM13 3.5v9",
  done: "M3 8.5 6.5 12 13 4.5",
  held: "M2 9h3.5l1 2h3l1-2H14M2 9l2-6h8l2 6v4H2z",
  info: `${ring}M8 7.5V11M8 5v.01`,
  close: "M4 4l8 8M12 4l-8 8",
  bell: "M3 11.5h10L12 9.5V6.5a4 4 0 0 0-8 0v3zM6.8 14h2.4",
  theme: "M13.5 9.5A6 6 0 0 1 6.5 2.5a6 6 0 1 0 7 7",
  bottleneck: "M2 3h12L9.5 8.5V13l-3-1.5v-3z",
  retry: "M13 8a5 5 0 1 1-1.6-3.7M12 1.5v3H9",
  download: "M8 2v8M4.5 7 8 10.5 11.5 7M3 13.5h10",
  unplugged: "M2 2l12 12M5 9.5a4.5 4.5 0 0 1 2.5-1.3M2.5 6.8a8 8 0 0 1 2.2-1.5M8.5 4.5a8 8 0 0 1 5 2.3M8 12.5v.01",
  spread: "M1.5 8h13M5.5 8 9 3h5.5M5.5 8 9 13h5.5",
  leave: "M6.5 2.5h-4v11h4M6 8h8M11 5l3 3-3 3",
  fit: "M2.5 6V2.5H6M10 2.5h3.5V6M13.5 10v3.5H10M6 13.5H2.5V10",
  tidy: "M2 2.5h5v4H2zM9 9.5h5v4H9zM4.5 6.5v5H9",
};

export type IconName = keyof typeof outlines;

const solid: IconName[] = ["start", "stop", "step"];

export function Icon({ name }: { name: IconName }) {
  return (
    <svg className="icon" viewBox="0 0 16 16" aria-hidden="true">
      <path d={outlines[name]} fill={solid.includes(name) ? "currentColor" : undefined} />
    </svg>
  );
}
