// The fleet that `--explore` leaves running: a dozen tenants, in each of the states that call for a person.
import { appendFileSync } from "node:fs";
import { join } from "node:path";
import { say } from "../../cli/view/text.js";
import type { DeploymentRequest, Stackyard, Status } from "../../client/sdk/index.js";
import { untilItStops } from "./canary.js";

type Tenant = [name: string, title: string, colour: string, tier: string, region: string];

const tenants: Tenant[] = [
  ["acme", "Acme Anvils", "tomato", "free", "eu"],
  ["alder", "Alder Books", "sienna", "free", "us"],
  ["birch", "Birch Bikes", "steelblue", "free", "eu"],
  ["cedar", "Cedar Coffee", "chocolate", "free", "us"],
  ["dune", "Dune Travel", "goldenrod", "free", "eu"],
  ["ember", "Ember Stoves", "firebrick", "free", "us"],
  ["fjord", "Fjord Boats", "teal", "free", "eu"],
  ["globex", "Globex Garden", "seagreen", "paid", "eu"],
  ["harbour", "Harbour Fish", "navy", "paid", "us"],
  ["initech", "Initech Ink", "slateblue", "paid", "us"],
  ["juniper", "Juniper Teas", "olive", "paid", "eu"],
  ["kestrel", "Kestrel Kites", "purple", "paid", "eu"],
];

export const fleetPolicy = {
  name: "review-replacements",
  selector: "tier=paid",
  level: "approve",
  when: 'change.op in ["delete", "replace"]',
  message: "Someone reviews whatever takes a paid tenant's site down.",
};

export async function makeFleet(client: Stackyard, sites: string): Promise<void> {
  async function deploy(stack: string, request: DeploymentRequest, expected: Status = "succeeded"): Promise<void> {
    const { id } = await client.deploy(stack, request);
    const { status, error } = await client.wait(id);
    if (status !== expected) throw new Error(`${stack}: ${status}. ${error?.message ?? ""}`);
  }

  say(`Deploying ${tenants.length} tenants…`);
  const firstUp = { operation: "up", program: "tenant-site", version: "v1", message: "Signed up" } as const;
  await Promise.all(
    tenants.map(([name, title, colour, tier, region]) =>
      deploy(`shop/${name}`, { ...firstUp, inputs: { title, colour, sites }, labels: { tenant: name, tier, region } }),
    ),
  );
  await client.promote("tenant-site", "v1");
  await client.configure("shop/kestrel", { protected: true, pinned: true });

  say("Making one drift, one fail and one wait for approval…");
  appendFileSync(join(sites, "shop", "harbour", "style.css"), "h1 { color: hotpink }\n");
  // This deployment fails, since no folder can be made inside a file.
  const insideFile = join(sites, "shop", "juniper", "index.html");
  const move = { operation: "up", message: "Move to the new volume" } as const;
  await Promise.all([
    deploy("shop/harbour", { operation: "detect-drift" }),
    deploy("shop/dune", { ...move, set: { sites: insideFile } }, "failed"),
    deploy("shop/globex", { ...move, set: { sites: join(sites, "new"), colour: "green" } }, "awaiting_approval"),
  ]);

  say("Shipping v3 to the first wave…");
  const plan = { version: "v3", selector: "tier=free", waves: [2, "60%", "100%"], message: "Announce the sale" };
  await untilItStops(client, await client.startRollout({ ...plan, approveWaves: true }));
}
