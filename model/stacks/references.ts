// Stack references, with which one stack's program reads the outputs of another.
import { isValidStackId } from "../names.js";
import { isPulumiCloud } from "../state/backend.js";
import type { StateMoves } from "../state/versions.js";
import { isInScope } from "./selector.js";
import type { StackSettings } from "./stack.js";

export const REFERENCE_TYPE = "pulumi:pulumi:StackReference";

/** The stacks that may reference another. A field that is absent matches every stack. */
export type Readers = NonNullable<StackSettings["readableBy"]>;

export function isReader({ projects, selector }: Readers, project: string, labels: Record<string, string>): boolean {
  return (projects?.includes(project) ?? true) && isInScope({ selector }, project, labels);
}

/** A reference names `<organization>/<project>/<stack>`, or a stack of its own project with or without the organization. */
export function referencedStack(name: string, ownProject: string): string {
  const parts = name.split("/");
  return `${parts.length === 3 ? parts[1] : ownProject}/${parts.at(-1)}`;
}

/** Where a stack's state is. */
export interface StackHome {
  backend: string | null;
  organization: string | null;
  moves: StateMoves | null;
}

export interface Reference {
  upstreamId: string;
  /** Where the reference looks for that stack. Another backend or organization may have a stack of the same name. */
  place: string;
}

/** Only Pulumi Cloud has several organizations. */
function placeIn(backend: string | null, organization: string | null): string {
  return backend !== null && isPulumiCloud(backend) ? `${backend} ${organization ?? ""}` : (backend ?? "");
}

/** The places in which a reference finds this stack, or a copy that a move has left behind. */
export function placesOf({ backend, organization, moves }: StackHome): string[] {
  return [backend, ...Object.keys(moves?.copies ?? {})].map((each) => placeIn(each, organization));
}

/** What a stack's references with these names point to. It leaves out the stack itself, and names that no stack here could have. */
export function referencesNamed(names: string[], reader: StackHome & { id: string; project: string }): Reference[] {
  return names.flatMap((name) => {
    const parts = name.split("/");
    const upstreamId = referencedStack(name, reader.project);
    const isPossible = parts.length <= 3 && isValidStackId(upstreamId);
    if (!isPossible || upstreamId === reader.id) return [];
    const organization = parts.length > 1 ? (parts[0] ?? null) : reader.organization;
    return [{ upstreamId, place: placeIn(reader.backend, organization) }];
  });
}
