import { connect, type ApiFlags } from "../connect.js";
import { printJson, say, table } from "../view/text.js";

export async function signingKeys(flags: ApiFlags & { rotate?: boolean; revoke?: boolean }): Promise<void> {
  const client = connect(flags);
  const { rotate, revoke } = flags;
  const { items } = await (rotate || revoke ? client.rotateSigningKeys({ revoke }) : client.signingKeys());
  if (flags.json) return printJson(items);
  say(...table([["ID", "STATUS", "SIGNS FROM"], ...items.map(({ id, status, signsFrom }) => [id, status, signsFrom])]));
}
