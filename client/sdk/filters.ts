// The arguments that several of the client's calls take.

import type { StackSearch } from "../../model/stacks/stack.js";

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

export interface StackFilter extends Paging, StackSearch {}

export interface ResourceFilter extends Paging {
  type?: string;
  /** Its whole ID in its cloud. */
  id?: string;
  /** A part of its name or its ID, in any case, or its whole URN. */
  q?: string;
}
