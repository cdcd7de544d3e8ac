import type { Schemas } from "../api";
import { percent } from "../format";
import type { Look } from "../parts/Badge";

export type Target = Schemas["Target"];

const looks: Record<string, Look> = {
  "catching up": ["warn", "waiting", "catching up"],
  following: ["good", "follow", "following"],
  down: ["bad", "unplugged", "down"],
  halted: ["bad", "failing", "halted"],
  "cut over": ["good", "done", "cut over"],
  abandoned: ["warn", "close", "abandoned"],
  finished: ["good", "done", "finished"],
};

const hasEnded = (target: Target) => ["cut over", "abandoned", "finished"].includes(target.stage);

/** Its lag and the log that is kept for it mean something only until it has ended. */
export const followOf = (target: Target) => (hasEnded(target) ? undefined : target.follow);

/** Moving says that an engine runs, and that the page hears from it. */
export function lookOf(target: Target, moving: boolean): Look {
  const { stage, done, faults } = target;
  if (!moving && !hasEnded(target)) return ["plain", "stop", `was ${stage}`];
  const look = looks[stage] ?? ["active", "running", done === null ? stage : `${stage} ${percent(done)}`];
  return faults && look[0] === "good" ? ["warn", "held", `${stage}, with faults`] : look;
}
