// Stands in for a cloud's provider under the real engine. It makes nothing, and answers as the mocks do.
import { isDeepStrictEqual } from "node:util";
import { serveStandIn } from "../../../support/providers/stand-in.mjs";
import { computed, idFor, lookUp, plain, type Props } from "./clouds.js";

/** A change to one of these replaces the resource, as in the real providers. */
const fixed = ["keepers", "destination", "gateway", "userData"];

function identify(urn: string) {
  const [, , types = "", name = ""] = urn.split("::");
  return [types.split("$").at(-1)!, name] as const;
}

serveStandIn({
  version: "",
  diff(olds: Props, news: Props) {
    const [before, after] = [plain(olds.given), plain(news)];
    const changed = Object.keys({ ...before, ...after }).filter((key) => !isDeepStrictEqual(before[key], after[key]));
    return { changes: changed.length > 0, replaces: changed.filter((key) => fixed.includes(key)) };
  },
  create(urn: string, news: Props) {
    const [type, name] = identify(urn);
    return { id: idFor(type, name, plain(news)), outs: { ...news, ...computed(type, name, plain(news)), given: news } };
  },
  update: (olds: Props, news: Props) => ({ ...olds, ...news, given: news }),
  invoke: lookUp,
});
