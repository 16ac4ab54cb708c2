// What stands around a control: its label, its errors and its hint.
import { use, useId, type ReactNode } from "react";
import { FormContext } from "./form.js";

export interface FieldProps {
  /** Its path in the request, which is how the server's errors find it. */
  name: string;
  label: string;
  hint?: ReactNode;
  required?: boolean;
}

export interface ControlProps {
  id: string;
  name: string;
  "aria-invalid": boolean;
  "aria-describedby": string;
  /** The form moves the focus to the first element that has this. */
  "data-problem": true | undefined;
}

interface About {
  control: ControlProps;
  /** The errors and the hint. */
  about: ReactNode;
}

export function useAbout(name: string, hint: ReactNode): About {
  const id = useId();
  const issues = use(FormContext).issues.filter(({ path }) => path === name);
  const messages = [...new Set(issues.map(({ message }) => message))];
  const isInvalid = messages.length > 0;
  return {
    control: {
      id,
      name,
      "aria-invalid": isInvalid,
      "aria-describedby": `${id}-about`,
      "data-problem": isInvalid || undefined,
    },
    about: (
      <div id={`${id}-about`} className="about">
        {messages.map((message) => (
          <p key={message} className="issue">
            {message}
          </p>
        ))}
        {hint && <p className="hint">{hint}</p>}
      </div>
    ),
  };
}

function Required(): ReactNode {
  return (
    <span className="required" aria-hidden>
      required
    </span>
  );
}

interface FrameProps extends FieldProps {
  /** The label is only for screen readers, as in a list whose heading says it all. */
  hidesLabel?: boolean;
  children: (props: ControlProps) => ReactNode;
}

export function Field({ name, label, hint, required, hidesLabel, children }: FrameProps): ReactNode {
  const { control, about } = useAbout(name, hint);
  return (
    <div className="field" data-field={name}>
      <div className={hidesLabel ? "unseen" : "field-head"}>
        <label htmlFor={control.id}>{label}</label>
        {required && <Required />}
      </div>
      {children(control)}
      {about}
    </div>
  );
}

interface GroupProps extends Omit<FrameProps, "children"> {
  className?: string;
  children: ReactNode;
}

/** Several controls that make one value, such as the boxes of a list of scopes. */
export function FieldGroup({ name, label, hint, required, className, hidesLabel, children }: GroupProps): ReactNode {
  const { control, about } = useAbout(name, hint);
  const { "aria-describedby": describedBy, "data-problem": problem } = control;
  return (
    <fieldset
      className="field-group"
      data-field={name}
      data-problem={problem}
      aria-describedby={describedBy}
      tabIndex={-1}
    >
      <legend className={hidesLabel ? "unseen" : undefined}>
        {label}
        {required && <Required />}
      </legend>
      {about}
      <div className={className ?? "members"}>{children}</div>
    </fieldset>
  );
}
