import { xor } from "es-toolkit";
import { useState, type ReactNode } from "react";
import type { NewToken, TokenRequest } from "stackyard/client";
import { useMe } from "../../data/rights.js";
import { useCreateToken } from "../../data/tokens.js";
import { CheckField, TextField } from "../../form/fields.js";
import { fieldError, labelsOf, listOf, numberOf, textOf, type Once } from "../../form/form.js";
import { FieldGroup } from "../../form/frame.js";
import { rightNames } from "../../ui/access.js";
import { Ask } from "../../ui/confirmation.js";

const DAY_MS = 86_400_000;
/** The right to deploy includes these. */
const partsOfDeploy = ["preview", "signup"];

function isForSignup(scopes: string[]): boolean {
  return scopes.includes("signup") && !scopes.includes("deploy");
}

function requestOf(data: FormData): TokenRequest {
  const scopes = data.getAll("scopes") as TokenRequest["scopes"];
  if (scopes.length === 0) throw fieldError("scopes", "Choose at least one right.");
  const days = numberOf(data, "expiresAt");
  const newStacks = { profiles: listOf(data, "newStacks.profiles"), labels: labelsOf(data, "newStacks.labels") };
  return {
    name: textOf(data, "name") ?? "",
    scopes,
    service: data.has("service") || undefined,
    projects: listOf(data, "projects"),
    profiles: listOf(data, "profiles"),
    selector: textOf(data, "selector"),
    ...(isForSignup(scopes) && { programs: listOf(data, "programs"), newStacks }),
    expiresAt: days === undefined ? undefined : new Date(Date.now() + days * DAY_MS).toISOString(),
  };
}

export function NewTokenButton({ onMade }: { onMade: (token: NewToken) => void }): ReactNode {
  const create = useCreateToken();
  async function submit(data: FormData, once: Once): Promise<void> {
    onMade(await create.mutateAsync({ request: requestOf(data), ...once() }));
    // The mutation would otherwise hold the token's value for as long as the page is open.
    create.reset();
  }
  return (
    <Ask button="New token" look="primary" confirm="Make the token" title="New token" onSubmit={submit}>
      <TokenFields />
    </Ask>
  );
}

function TokenFields(): ReactNode {
  const own = useMe().scopes;
  const has = (scope: string): boolean =>
    own.includes(scope) || (partsOfDeploy.includes(scope) && own.includes("deploy"));
  const [chosen, setChosen] = useState(["read"].filter(has));
  return (
    <>
      <div className="fields">
        <TextField name="name" label="Name" placeholder="deploy-bot" required />
        <TextField name="expiresAt" label="Days until it expires" type="number" min={1} max={365} placeholder="30" />
      </div>
      <FieldGroup name="scopes" label="What it may do">
        {Object.entries(rightNames).map(([scope, label]) => (
          <CheckField
            key={scope}
            name="scopes"
            value={scope}
            label={label}
            hint={!has(scope) && "You do not have this right yourself."}
            disabled={!has(scope)}
            checked={chosen.includes(scope)}
            onChange={() => setChosen(xor(chosen, [scope]))}
          />
        ))}
      </FieldGroup>
      <div className="fields">
        <TextField name="projects" label="Only in these projects" placeholder="All of yours" />
        <TextField name="selector" label="Only on stacks labelled" placeholder="tier=free" />
        <TextField name="profiles" label="Only with these profiles" placeholder="All of yours" />
      </div>
      {isForSignup(chosen) && (
        <div className="fields">
          <TextField name="programs" label="Programs for signups" required />
          <TextField name="newStacks.labels" label="Labels of each new stack" placeholder="tier=free" />
          <TextField name="newStacks.profiles" label="Profiles of each new stack" />
        </div>
      )}
      {has("admin") && (
        <CheckField name="service" label="Service account" hint="It keeps working after you have lost your access." />
      )}
    </>
  );
}
