// Writes a list of tenants as YAML that reads back the same.
import { Document, visit } from "yaml";
import type { Tenant } from "../model/fleet/fleet.js";

export function listAsYaml(stacks: Tenant[]): string {
  // A reader looks for a row by its stack, so that comes first.
  const rows = stacks.map(({ stack, ...values }) => ({ stack, ...values }));
  const document = new Document({ stacks: rows }, { aliasDuplicateObjects: false });
  // The reader gives some plain text a meaning, or refuses it, where YAML's own rules do not.
  visit(document, {
    Scalar(_position, node) {
      if (typeof node.value === "string" && !/^[\w][\w./:@+-]*$/.test(node.value)) node.type = "QUOTE_DOUBLE";
    },
  });
  return document.toString({ lineWidth: 0, doubleQuotedAsJSON: true });
}
