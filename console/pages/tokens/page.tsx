import { useState, type ReactNode } from "react";
import type { NewToken, Token } from "stackyard/client";
import { useParams, withParams } from "../../data/address.js";
import { useHasSession } from "../../data/live.js";
import { useMay } from "../../data/rights.js";
import { Button } from "../../ui/button.js";
import { CopyButton } from "../../ui/copy-button.js";
import { Page, Tabs } from "../../ui/page.js";
import { Note } from "../../ui/status.js";
import { TokenList } from "./list.js";
import { NewTokenButton } from "./new.js";
import { People } from "./people.js";

const tabs = { "/tokens": "Tokens", "/tokens?kind=session": "Sessions", "/tokens?kind=job": "CI jobs" };

export function TokensPage(): ReactNode {
  const [{ kind }] = useParams();
  const [made, setMade] = useState<NewToken>();
  // A new token's value is a secret, and goes when the session ends.
  if (!useHasSession() && made) setMade(undefined);
  const isAdministrator = useMay("administer");
  return (
    <Page title="Tokens" actions={<NewTokenButton onMade={setMade} />}>
      {made && (
        <Note tone="good" title={`Copy the token ${made.name} now. It is not shown again`}>
          <code className="selectable">{made.token}</code>
          {made.warning && <p className="bad">{made.warning}</p>}
          <div className="actions">
            <CopyButton text={made.token} />
            <Button onClick={() => setMade(undefined)}>Done</Button>
          </div>
        </Note>
      )}
      <Tabs
        label="Kinds"
        tabs={isAdministrator ? { ...tabs, "/tokens?kind=people": "People" } : tabs}
        current={withParams("/tokens", { kind })}
      />
      <div className="card">
        {kind === "people" ? <People /> : <TokenList kind={(kind ?? "token") as Token["kind"]} />}
      </div>
    </Page>
  );
}
