import type { ReactNode } from "react";
import type { Tone } from "./Badge";
import { Icon, type IconName } from "./Icon";

interface Props {
  tone?: Tone;
  icon?: IconName;
  children: ReactNode;
  /** Buttons, at its end. */
  actions?: ReactNode;
}

/** It shows nothing if it has nothing to say. */
export function Note({ tone = "bad", icon = "failing", children, actions }: Props) {
  if (!children) return null;
  return (
    <div className="note" data-tone={tone}>
      <Icon name={icon} />
      <div>{children}</div>
      {actions}
    </div>
  );
}
