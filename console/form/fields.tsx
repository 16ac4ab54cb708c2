// The simple fields. Each shows its `defaultValue` until it is changed, and is kept in its form's draft.
import { use, useState, type InputHTMLAttributes, type ReactNode } from "react";
import { useDraftState } from "./draft.js";
import { FormContext } from "./form.js";
import { Field, useAbout, type FieldProps } from "./frame.js";
import { TextBox } from "./text-box.js";

export { FieldGroup } from "./frame.js";

type InputProps = FieldProps & InputHTMLAttributes<HTMLInputElement>;

/** What has been entered in a field, or undefined if it has not been touched. */
function useEntered<T>(
  name: string,
  options: { isSecret?: boolean; key?: string } = {},
): [T | undefined, (value: T) => void] {
  const { noteChange } = use(FormContext);
  const drafted = useDraftState<T | undefined>(`field ${options.key ?? name}`, undefined);
  const unkept = useState<T>();
  const [entered, setEntered] = options.isSecret ? unkept : drafted;
  function enter(value: T): void {
    setEntered(value);
    noteChange(name);
  }
  return [entered, enter];
}

export function TextField({ name, label, hint, defaultValue, value, onChange, ...input }: InputProps): ReactNode {
  const [entered, enter] = useEntered<string>(name, { isSecret: input.type === "password" });
  return (
    <Field name={name} label={label} hint={hint} required={input.required}>
      {(props) => (
        <input
          autoComplete="off"
          autoCapitalize="off"
          spellCheck={false}
          {...input}
          {...props}
          value={value ?? entered ?? defaultValue ?? ""}
          onChange={(event) => {
            enter(event.target.value);
            onChange?.(event);
          }}
        />
      )}
    </Field>
  );
}

interface AreaProps extends FieldProps {
  defaultValue?: string;
  placeholder?: string;
  /** For ordinary text: the area starts one line high, and is not styled as code. */
  isPlain?: boolean;
  /** It is hidden as it is typed, and never kept in a draft. */
  isSecret?: boolean;
}

export function AreaField({ defaultValue = "", placeholder, isPlain, isSecret, ...field }: AreaProps): ReactNode {
  const [value = defaultValue, enter] = useEntered<string>(field.name, { isSecret });
  const box = { value, placeholder, required: field.required };
  return (
    <Field {...field}>
      {(props) =>
        isPlain || isSecret ? (
          <TextBox {...props} {...box} isSecret={isSecret} onChange={enter} />
        ) : (
          <textarea {...props} {...box} rows={3} spellCheck={false} onChange={(event) => enter(event.target.value)} />
        )
      }
    </Field>
  );
}

interface ChoiceProps extends FieldProps {
  choices: [value: string, name: string][];
  defaultValue?: string;
}

export function ChoiceField({ choices, defaultValue, ...field }: ChoiceProps): ReactNode {
  const [value = defaultValue ?? choices[0]?.[0] ?? "", enter] = useEntered<string>(field.name);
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
  const [entered, enter] = useEntered<boolean>(name, { key: isOneOfSeveral ? `${name}=${String(value)}` : name });
  const { control, about } = useAbout(name, undefined);
  return (
    <div data-field={isOneOfSeveral ? undefined : name}>
      <label className="check">
        <input
          type="checkbox"
          {...input}
          {...(!isOneOfSeveral && control)}
          checked={checked ?? entered ?? defaultChecked ?? false}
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
