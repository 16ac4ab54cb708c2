// The fields that several forms have.
import { useId, type ReactNode } from "react";
import { useVersions } from "../data/programs.js";
import { shortVersion } from "../ui/text.js";
import { ChoiceField, TextField } from "./fields.js";

interface VersionFieldProps {
  program?: string;
  /** What happens if it is left empty. */
  placeholder: string;
  defaultValue?: string;
}

/** Suggests the program's newest versions, and accepts any branch, tag or commit too. */
export function VersionField({ program, placeholder, defaultValue }: VersionFieldProps): ReactNode {
  const listId = useId();
  const { data } = useVersions(program ?? "", undefined, { enabled: Boolean(program) });
  return (
    <>
      <TextField
        name="version"
        label="Version"
        list={listId}
        placeholder={placeholder}
        defaultValue={defaultValue}
        hint="A tag, a branch, a commit or a version's ID. You can also type latest or current."
      />
      <datalist id={listId}>
        {data?.items
          .filter(({ blocked }) => !blocked)
          .map(({ id, tags, subject }) => (
            <option key={id} value={tags[0] ?? shortVersion(id)}>
              {subject}
            </option>
          ))}
      </datalist>
    </>
  );
}

/** Some stacks, by what they have in common. */
export interface Scope {
  program?: string | null;
  project?: string | null;
  selector?: string | null;
}

export function ScopeFields({ programs, defaults }: { programs: string[]; defaults?: Scope }): ReactNode {
  const choices = [["", "Any"], ...programs.map((name) => [name, name])] as [string, string][];
  return (
    <>
      <div className="fields">
        <ChoiceField name="program" label="Program" defaultValue={defaults?.program ?? ""} choices={choices} />
        <TextField name="project" label="Project" placeholder="Any" defaultValue={defaults?.project ?? ""} />
      </div>
      <TextField
        name="selector"
        label="Labels"
        hint="Such as tier=free,region!=eu"
        defaultValue={defaults?.selector ?? ""}
      />
    </>
  );
}
