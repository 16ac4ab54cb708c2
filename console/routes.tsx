import type { ReactNode } from "react";
import { Link, Route, Switch } from "wouter";
import { idOf } from "./data/address.js";
import { AccountPage } from "./pages/account.js";
import { AuditPage } from "./pages/audit/page.js";
import { DeployPage, NewStackPage } from "./pages/deploy/page.js";
import { DeploymentsPage } from "./pages/deployments/list.js";
import { DeploymentPage } from "./pages/deployments/page.js";
import { HomePage } from "./pages/home/page.js";
import { ProgramsPage } from "./pages/programs/list.js";
import { ProgramPage } from "./pages/programs/page.js";
import { ResourcesPage } from "./pages/resources.js";
import { RolloutsPage } from "./pages/rollouts/list.js";
import { NewRolloutPage } from "./pages/rollouts/new.js";
import { RolloutPage } from "./pages/rollouts/page.js";
import { ChangeSharedSetPage, NewSharedSetPage } from "./pages/shared-values/form.js";
import { SharedSetsPage } from "./pages/shared-values/list.js";
import { SharedSetPage } from "./pages/shared-values/page.js";
import { SourcesPage } from "./pages/sources.js";
import { StackPage } from "./pages/stack/page.js";
import { StacksPage } from "./pages/stacks/page.js";
import { TenantsPage } from "./pages/tenants/list.js";
import { TenantPage } from "./pages/tenants/page.js";
import { TokensPage } from "./pages/tokens/page.js";
import { WindowsPage } from "./pages/windows/page.js";
import { WorkersPage } from "./pages/workers.js";
import { Page } from "./ui/page.js";
import { Empty } from "./ui/states.js";

/** A page gets a `key`, so that nothing typed for one stack or deployment is carried over to another. */
export function Pages(): ReactNode {
  return (
    <Switch>
      <Route path="/" component={HomePage} />
      <Route path="/new" component={NewStackPage} />
      <Route path="/stacks" component={StacksPage} />
      <Route path="/stacks/:project/:stack/deploy">{(name) => <DeployPage key={idOf(name)} id={idOf(name)} />}</Route>
      <Route path="/stacks/:project/:stack/:tab?">
        {(name) => <StackPage key={idOf(name)} id={idOf(name)} tab={name.tab ?? ""} />}
      </Route>
      <Route path="/deployments" component={DeploymentsPage} />
      <Route path="/deployments/:id">{({ id }) => <DeploymentPage key={id} id={id} />}</Route>
      <Route path="/rollouts" component={RolloutsPage} />
      <Route path="/rollouts/new" component={NewRolloutPage} />
      <Route path="/rollouts/:id">{({ id }) => <RolloutPage key={id} id={id} />}</Route>
      <Route path="/tenants" component={TenantsPage} />
      <Route path="/tenants/stacks" component={TenantPage} />
      <Route path="/shared-values" component={SharedSetsPage} />
      <Route path="/shared-values/_new" component={NewSharedSetPage} />
      <Route path="/shared-values/:name">{({ name }) => <SharedSetPage key={name} name={name} />}</Route>
      <Route path="/shared-values/:name/change">{({ name }) => <ChangeSharedSetPage key={name} name={name} />}</Route>
      <Route path="/windows" component={WindowsPage} />
      <Route path="/programs" component={ProgramsPage} />
      <Route path="/programs/:name">{({ name }) => <ProgramPage key={name} name={name} />}</Route>
      <Route path="/sources" component={SourcesPage} />
      <Route path="/resources" component={ResourcesPage} />
      <Route path="/workers" component={WorkersPage} />
      <Route path="/audit" component={AuditPage} />
      <Route path="/account" component={AccountPage} />
      <Route path="/tokens" component={TokensPage} />
      <Route>
        <Page title="There is no such page">
          <Empty>
            Go to the <Link href="/">home page</Link>, or press Ctrl K to find a stack.
          </Empty>
        </Page>
      </Route>
    </Switch>
  );
}
