// The arguments that several of the client's calls take.

import type { StackOrder } from "../../model/stack.js";

export interface Paging {
  /** The `next` of the page before. */
  cursor?: string;
  limit?: number;
}

export interface Verdict {
  comment?: string;
  /** The `approval.digest` of the changes that were read. */
  digest?: string;
}

export interface StackFilter extends Paging {
  project?: string;
  selector?: string;
  program?: string;
  drifted?: boolean;
  /** An ID, a commit, a branch, a tag, `latest` or `current`. */
  version?: string;
  /** Not on its program's current version. */
  behind?: boolean;
  /** Its last up or destroy failed. */
  failed?: boolean;
  /** It is paused, or its possible orphans hold its queue. */
  held?: boolean;
  awaitingApproval?: boolean;
  /** A part of `<project>/<stack>`, in any case. */
  q?: string;
  /** With it, `cursor` is the number of stacks to pass over, and the page has `total`. */
  sort?: StackOrder;
}

export interface ResourceFilter extends Paging {
  type?: string;
  /** Its whole ID in its cloud. */
  id?: string;
  /** A part of its name or its ID, in any case. */
  q?: string;
}
