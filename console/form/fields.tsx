// The simple fields. Each shows its `defaultValue` until it is changed, and is kept in its form's draft.
import { use, useState, type InputHTMLAttributes, type ReactNode } from "react";
import { useDraftState } from "./draft.js";
import { FormContext } from "./form.js";
import { Field, useAbout, type FieldProps } from "./frame.js";

type InputProps = FieldProps & InputHTMLAttributes<HTMLInputElement>;
type TextFieldProps = Omit<InputProps, "value" | "onChange">;

interface Entering<T> {
  name: string;
  initial: T;
  isSecret?: boolean;
  /** Tells apart the boxes that share a name. */
  key?: string;
}

/** A field's value. While it is the initial one it follows that, so it never undoes a change that was made elsewhere. */
function useEntered<T>({ name, initial, isSecret, key = name }: Entering<T>): [T, (value: T) => void] {
  const { noteChange } = use(FormContext);
  const drafted = useDraftState<T | undefined>(`field ${key}`, undefined);
  const unkept = useState<T>();
  const [entered, setEntered] = isSecret ? unkept : drafted;
  function enter(value: T): void {
    setEntered(value === initial ? undefined : value);
    noteChange(name);
  }
  return [entered ?? initial, enter];
}

export function TextField({ name, label, hint, defaultValue, ...input }: TextFieldProps): ReactNode {
  const [entered, enter] = useEntered({
    name,
    initial: String(defaultValue ?? ""),
    isSecret: input.type === "password",
  });
  return (
    <Field name={name} label={label} hint={hint} required={input.required}>
      {(props) => (
        <input
          autoComplete="off"
          autoCapitalize="off"
          spellCheck={false}
          {...input}
          {...props}
          value={entered}
          onChange={(event) => enter(event.target.value)}
        />
      )}
    </Field>
  );
}

interface ChoiceProps extends FieldProps {
  choices: [value: string, name: string][];
  defaultValue?: string;
}

export function ChoiceField({ choices, defaultValue, ...field }: ChoiceProps): ReactNode {
  const [value, enter] = useEntered({ name: field.name, initial: defaultValue ?? choices[0]?.[0] ?? "" });
  // A restored choice must not turn into the first one while the choices are loading.
  const isOffered = value === "" || choices.some(([choice]) => choice === value);
  return (
    <Field {...field}>
      {(props) => (
        <select value={value} required={field.required} onChange={(event) => enter(event.target.value)} {...props}>
          {(isOffered ? choices : [...choices, [value, value]]).map(([choice, name]) => (
            <option key={choice} value={choice}>
              {name}
            </option>
          ))}
        </select>
      )}
    </Field>
  );
}

/** Boxes that share a name each have a `value`. Their errors are shown by a `FieldGroup` of that name. */
export function CheckField({ label, hint, defaultChecked, checked, onChange, ...input }: InputProps): ReactNode {
  const { name, value } = input;
  const isOneOfSeveral = value !== undefined;
  const key = isOneOfSeveral ? `${name}=${String(value)}` : name;
  const [entered, enter] = useEntered({ name, initial: defaultChecked ?? false, key });
  const { control, about } = useAbout(name, undefined);
  return (
    <div data-field={isOneOfSeveral ? undefined : name}>
      <label className="check">
        <input
          type="checkbox"
          {...input}
          {...(!isOneOfSeveral && control)}
          checked={checked ?? entered}
          onChange={(event) => {
            enter(event.target.checked);
            onChange?.(event);
          }}
        />
        <span>
          {label}
          {hint && <span className="hint">{hint}</span>}
        </span>
      </label>
      {!isOneOfSeveral && about}
    </div>
  );
}
