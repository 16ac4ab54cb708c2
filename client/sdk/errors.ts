import type { FieldIssue } from "../../model/errors.js";

const badGateway = 502;

/** A refusal by the API. With the code `unreachable` and the status 0, it is a failure to reach the API. */
export class ApiError extends Error {
  override readonly name: string = "ApiError";

  constructor(
    message: string,
    readonly code: string,
    readonly status: number,
    readonly issues: FieldIssue[] = [],
    /** From the header `Retry-After`. */
    readonly retryAfterSeconds?: number,
  ) {
    super(message);
  }

  /** Whether the same call may succeed in a moment: the API, a proxy in front of it, or its store is down. */
  get temporary(): boolean {
    return this.status === 0 || (this.status >= badGateway && this.code !== "unavailable");
  }

  /** Another name for `temporary`. */
  get passing(): boolean {
    return this.temporary;
  }
}
