// Faults that strike a request of their own: an edit, a move, or one that must never be carried out.
import { setTimeout as sleep } from "node:timers/promises";
import { Stackyard } from "../../client/sdk/index.js";
import { until } from "../support/until.js";
import { during, type Field } from "./faults.js";

/** The tag of resources that no provider may ever be asked to make. */
export const FORBIDDEN = "forbidden";
export const policies = [{ name: "never", selector: "ruled", level: "deny", when: `change.name == "${FORBIDDEN}"` }];

const forbidden = ({ yard }: Field) =>
  yard.things({ tag: FORBIDDEN, things: { [FORBIDDEN]: {}, kept: {} } }, { refresh: false });

/** Kills a host of the deployment's pool, at some moment early in its work. */
async function strike({ yard, apis, hosts, pick }: Field, id: string) {
  const { pool } = await until(() => apis[0].client.deployment(id).then((found) => found.status !== "queued" && found));
  await sleep(pick([0, 150, 300, 600, 1000]));
  const host = pick(hosts.filter((each) => each.pool === (pool ?? "default")));
  await yard.killHost(host.name).then(host.restart);
}

async function whilePaused(client: Stackyard, stack: string, work: () => Promise<unknown>) {
  await client.pause(stack);
  await work().finally(() => client.resume(stack));
}

export const requestFaults: Record<string, (field: Field) => Promise<boolean>> = {
  "edit a state, and kill a host": during(async ({ stack }, field) => {
    const { urn } = await field.yard.cloud.sees({ stack, name: "kept" });
    const edits = (["protect", "unprotect"] as const).map((action) => ({ action, urn }));
    const { id } = await field.apis[0].client.editState(stack, { edits });
    // An earlier fault may have cut off the resource's create.
    field.extras.set(id, ["edit_refused"]);
    await strike(field, id);
  }),
  "move a state, and kill a host": during(async ({ stack }, field) => {
    const { client } = field.apis[0];
    const to = (await client.stack(stack)).backend === "stackyard" ? `file://${field.yard.dir}/state` : "stackyard";
    const { id } = await client.moveState(stack, { to });
    field.extras.set(id, []);
    await strike(field, id);
  }),
  "break a policy, and kill a host": during(async ({ stack }, field) => {
    const { client } = field.apis[0];
    await client.configure(stack, { labels: { ruled: "" } });
    const { id } = await client.deploy(stack, forbidden(field));
    field.extras.set(id, ["policy_denied"]);
    await strike(field, id);
  }),
  "revoke a token": during(async ({ stack }, field) => {
    const [first, second] = field.apis;
    const { id: tokenId, token } = await first.client.createToken({
      name: `doomed-${field.extras.size}`,
      scopes: ["read", "deploy"],
    });
    await whilePaused(first.client, stack, async () => {
      const { id } = await new Stackyard({ url: first.url, token }).deploy(stack, forbidden(field));
      field.extras.set(id, ["forbidden", "unauthorized"]);
      await second.client.revokeToken(tokenId);
    });
  }),
  "change a pool after a runner's death": during(async ({ stack, runner }, { apis: [{ client }] }) => {
    const pool = (await client.stack(stack)).settings.pool === "default" ? "other" : "default";
    process.kill(runner.pid, "SIGKILL");
    const change = () =>
      client.configure(stack, { pool }).catch((error) => error.code !== "wrong_status" && Promise.reject(error));
    await whilePaused(client, stack, () => until(change));
  }),
};
