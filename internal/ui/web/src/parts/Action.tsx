import { type ReactNode, useEffect, useRef, useState } from "react";
import { reasonOf } from "../api";
import { useLive, useMayAct } from "../live";
import { Icon, type IconName } from "./Icon";

interface Message {
  text: string;
  failed: boolean;
}

let tell: (message: Message) => void = () => {};

/** Says how the latest action went. */
export function Toast() {
  const [message, setMessage] = useState<Message>();
  const box = useRef<HTMLDivElement>(null);
  useEffect(() => {
    tell = setMessage;
    // Opened anew, a popover lies above any dialog.
    box.current?.hidePopover();
    if (!message) return;
    box.current?.showPopover();
    const timer = setTimeout(() => setMessage(undefined), message.failed ? 12_000 : 4000);
    return () => clearTimeout(timer);
  }, [message]);
  return (
    <div ref={box} popover="manual" className="toast" role="status" data-tone={message?.failed ? "bad" : "good"}>
      <Icon name={message?.failed ? "failing" : "done"} />
      <span>{message?.text}</span>
    </div>
  );
}

interface Props {
  /** It may return a text to show. */
  run: () => Promise<unknown>;
  icon?: IconName;
  /** The name of a button whose text does not say enough. */
  label?: string;
  className?: string;
  disabled?: boolean;
  children?: ReactNode;
}

/** A button that changes something, and so needs a connection and the full token. */
export function Action({ run, icon, label, className, disabled, children }: Props) {
  const [busy, setBusy] = useState(false);
  const unusable = !useMayAct() || disabled;
  const readOnly = useLive((store) => store.readOnly);
  const press = async () => {
    setBusy(true);
    try {
      const outcome = await run();
      if (typeof outcome === "string") tell({ text: outcome, failed: false });
    } catch (error) {
      tell({ text: reasonOf(error), failed: true });
    }
    setBusy(false);
  };
  return (
    <button
      type="button"
      className={className}
      aria-label={label}
      title={readOnly ? "This token is read-only" : label}
      // A disabled button would lose the focus as soon as it had done its work.
      aria-disabled={unusable}
      aria-busy={busy}
      onClick={(event) => {
        event.stopPropagation();
        if (!busy && !unusable) press();
      }}
    >
      {icon && <Icon name={icon} />}
      {children}
    </button>
  );
}
