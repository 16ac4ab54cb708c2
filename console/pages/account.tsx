// The caller's own name, roles and limits.
import type { ReactNode } from "react";
import type { Me } from "stackyard/client";
import { useMe } from "../data/rights.js";
import { describeLimits, nameOfRole, rightNames } from "../ui/access.js";
import { Card, Facts, Page } from "../ui/page.js";
import { Empty } from "../ui/states.js";
import { Time } from "../ui/text.js";

const kinds: Record<Me["kind"], string> = {
  person: "Your account",
  token: "A token",
  job: "A CI job's token",
  system: "Stackyard itself",
};

export function AccountPage(): ReactNode {
  const { name, kind, owner, expiresAt, grants } = useMe();
  const facts = {
    Name: name,
    "Signed in with": kinds[kind],
    "Belongs to": owner !== name && owner,
    "Session ends": expiresAt && <Time at={expiresAt} />,
  };
  return (
    <Page title="Your access">
      <div className="pile narrow">
        <Facts looks="card" facts={facts} />
        {grants.length === 0 && <Empty>You have no rights.</Empty>}
        {grants.map((grant, index) => (
          <Card key={index} title={`${nameOfRole(grant)} ${describeLimits(grant)}`}>
            <ul className="rows">
              {grant.scopes.map((scope) => (
                <li key={scope}>{rightNames[scope] ?? scope}</li>
              ))}
            </ul>
          </Card>
        ))}
        <p className="muted">To get other rights, ask an administrator.</p>
      </div>
    </Page>
  );
}
