import type { Processor } from "../api";
import { Icon, type IconName } from "./Icon";

export type Tone = "plain" | "active" | "good" | "warn" | "bad";

/** A state has a shape and a word as well as a colour. */
export type Look = [tone: Tone, icon: IconName, text: string];

export const processorLooks: Record<Processor["state"], Look> = {
  idle: ["plain", "idle", "idle"],
  running: ["active", "running", "running"],
  blocked: ["warn", "blocked", "backpressure"],
  waiting: ["plain", "waiting", "waiting"],
  failing: ["bad", "failing", "failing"],
  stopping: ["warn", "stop", "stopping"],
  stopped: ["warn", "stop", "stopped"],
};

export function Badge({ look: [tone, icon, text] }: { look: Look }) {
  return (
    <span className="badge" data-tone={tone}>
      <Icon name={icon} />
      {text}
    </span>
  );
}
