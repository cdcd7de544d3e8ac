import type { Worker } from "../api";
import { roughly, size } from "../format";
import type { Look } from "../parts/Badge";

export const workerLooks: Record<Worker["state"], Look> = {
  working: ["active", "running", "working"],
  idle: ["plain", "idle", "idle"],
  lost: ["bad", "unplugged", "lost"],
  left: ["plain", "leave", "left"],
  refused: ["bad", "failing", "refused"],
};

export const isPresent = (worker: Worker) => worker.state === "working" || worker.state === "idle";

/** Moving says that an engine runs, and that the page hears from it. */
export const lookOf = (worker: Worker, moving: boolean): Look =>
  !moving && isPresent(worker) ? ["plain", "stop", `was ${worker.state}`] : workerLooks[worker.state];

/** The rate of those that are present, together: of rows if they count any, else of bytes. */
export function rateOf(workers: Worker[]) {
  const sum = (of: (worker: Worker) => number) => workers.filter(isPresent).reduce((total, worker) => total + of(worker), 0);
  return workers.some((worker) => worker.rows > 0)
    ? `${roughly(sum((worker) => worker.rows_per_second))} rows/s`
    : `${size(sum((worker) => worker.bytes_per_second))}/s`;
}

export const commandToJoin = (broker: string) =>
  `levada worker --nats ${/^[\w:/.,@-]+$/.test(broker) ? broker : `'${broker.replaceAll("'", `'\\''`)}'`}`;
