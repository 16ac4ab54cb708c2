import { useId, type MouseEvent, type ReactNode } from "react";
import type { Permission, Target } from "stackyard/client";
import { navigate } from "wouter/use-browser-location";
import { useRefusal } from "../data/rights.js";

export interface ButtonProps {
  look?: "primary" | "danger" | "quiet";
  /** The permission that it takes, or several of which any will do. A caller without it gets that as the `refusal`. */
  needs?: Permission | Permission[];
  /** The stack on which the permission is needed. */
  on?: Target;
  /** Why it cannot be used. It is not disabled outright, so that a keyboard or a touch can still reach the reason. */
  refusal?: string;
  busy?: boolean;
  /** The accessible name, for a button whose text is not enough, such as one that is in every row. */
  label?: string;
  /** Makes it submit its form, with this text in the field `intent`. */
  submits?: string;
  href?: string;
  onClick?: () => void;
  children: ReactNode;
}

export function Button(props: ButtonProps): ReactNode {
  const { look, needs, on, busy, label, submits, href, onClick, children } = props;
  const whyNot = useRefusal();
  const refusal = (needs && whyNot(needs, on)) ?? props.refusal;
  const reasonId = useId();
  function click(event: MouseEvent): void {
    // The second click of a double click could land on whatever the first has put here, such as Resume after Pause.
    if (refusal || busy || event.detail > 1) return event.preventDefault();
    if (href) navigate(href);
    onClick?.();
  }
  return (
    <span className="button-place">
      <button
        type={submits ? "submit" : "button"}
        name={submits && "intent"}
        value={submits}
        className={`button ${look ?? ""}`}
        aria-label={label}
        aria-disabled={Boolean(refusal || busy)}
        aria-describedby={refusal && reasonId}
        onClick={click}
      >
        {children}
      </button>
      {refusal && (
        <span id={reasonId} role="tooltip">
          {refusal}
        </span>
      )}
    </span>
  );
}
