import { type ReactNode, useEffect, useRef } from "react";
import { Icon } from "../parts/Icon";
import { go } from "../route";

/** It takes the focus, and gives it back, so that the keyboard does not have to cross the canvas. */
export function Panel({ title, subtitle, children }: { title: string; subtitle: ReactNode; children: ReactNode }) {
  const panel = useRef<HTMLElement>(null);
  useEffect(() => {
    const opener = document.activeElement;
    panel.current?.focus();
    const close = (event: KeyboardEvent) => event.key === "Escape" && !document.querySelector("dialog") && go("flow");
    addEventListener("keydown", close);
    return () => {
      removeEventListener("keydown", close);
      if (opener instanceof HTMLElement && document.activeElement === document.body) opener.focus({ preventScroll: true });
    };
  }, []);
  return (
    <aside ref={panel} className="panel" aria-label={title} tabIndex={-1}>
      <header>
        <div>
          <h2>{title}</h2>
          <p className="muted">{subtitle}</p>
        </div>
        <button type="button" className="quiet" aria-label="Close the panel" onClick={() => go("flow")}>
          <Icon name="close" />
        </button>
      </header>
      {children}
    </aside>
  );
}
