// The demo's first part: three tenants are deployed at once.
import { pathToFileURL } from "node:url";
import { openScreen, type Screen } from "../../cli/view/screen.js";
import { bar, say, table } from "../../cli/view/text.js";
import type { Deployment, Stackyard } from "../../client/sdk/index.js";
import { describeCounts } from "../../model/deployments/counts.js";
import { describeProgress } from "../../model/deployments/progress.js";
import { stepTitleOf } from "../../model/deployments/titles.js";

interface Tenant {
  stack: string;
  inputs: { title: string; colour: string };
}

export const tenants: Tenant[] = [
  { stack: "shop/acme", inputs: { title: "Acme Anvils", colour: "tomato" } },
  { stack: "shop/globex", inputs: { title: "Globex Garden", colour: "seagreen" } },
  { stack: "shop/initech", inputs: { title: "Initech Ink", colour: "slateblue" } },
];
const labelWidth = 13;

function deployAll(client: Stackyard, screen: Screen, sites: string): Promise<Deployment[]> {
  const progressLines = new Map(tenants.map(({ stack }) => [stack, stack]));

  async function deploy({ stack, inputs }: Tenant): Promise<Deployment> {
    const label = stack.padEnd(labelWidth);
    const request = { operation: "up", program: "tenant-site", version: "v1", inputs: { ...inputs, sites } } as const;
    const { id } = await client.deploy(stack, request);
    for await (const { type, data } of client.events(id)) {
      if (type === "progress") {
        progressLines.set(stack, `${label} ${bar(data.percent / 100)} ${describeProgress(data)}`);
      } else if (type === "step" && data.status === "running" && !screen.live) {
        screen.print(`${label} ${stepTitleOf(data.name)}…`);
      } else if (type === "resource" && data.status !== "started") {
        screen.print(`${label} ${data.op} ${data.name}: ${data.status}`);
      }
      screen.draw([...progressLines.values()]);
    }
    return client.deployment(id);
  }

  return Promise.all(tenants.map(deploy));
}

/** Deploys the tenants and prints the results. Returns whether all succeeded. */
export async function deployTenants(client: Stackyard, sites: string): Promise<boolean> {
  say("Deploying v1 of examples/programs/tenant-site.ts for three tenants:", "");
  const screen = await openScreen();
  const results = await deployAll(client, screen, sites).finally(() => screen.close());
  const rows = results.map(({ project, stack, status, counts, outputs, error }) => {
    const pageOrError = typeof outputs?.page === "string" ? pathToFileURL(outputs.page).href : error?.message;
    return [`${project}/${stack}`, status, describeCounts(counts), pageOrError ?? ""];
  });
  say("", ...table(rows));
  return results.every(({ status }) => status === "succeeded");
}
