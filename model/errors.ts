/** Every error code, with its HTTP status. The codes are stable; docs/reference/errors.md explains each. */
export const errorCodes = {
  invalid_request: 400,
  invalid_file: 400,
  invalid_settings: 400,
  invalid_inputs: 400,
  unknown_program: 400,
  unknown_profile: 400,
  unknown_version: 400,
  project_mismatch: 400,
  dependency_cycle: 400,
  unauthorized: 401,
  forbidden: 403,
  not_found: 404,
  stack_not_found: 404,
  idempotency_conflict: 409,
  wrong_status: 409,
  stack_protected: 409,
  has_dependents: 409,
  backend_mismatch: 409,
  version_blocked: 409,
  stack_pinned: 409,
  superseded: 409,
  confirmation_required: 409,
  body_too_large: 413,
  unsupported_media_type: 415,
  sync_failed: 422,
  version_too_large: 422,
  queue_full: 429,
  rate_limited: 429,
  internal: 500,
  program_broken: 500,
  install_failed: 500,
  encryption_key: 500,
  tool_missing: 500,
  outputs_too_large: 500,
  store_unavailable: 503,
  unavailable: 503,
  disk_full: 503,
  provider_unavailable: 503,
  // The rest end a deployment, and appear in its `error`.
  resource_failed: 500,
  program_failed: 500,
  engine_failed: 500,
  transient: 500,
  plugin_failed: 500,
  checkout_too_large: 500,
  passphrase: 500,
  credentials: 500,
  locked: 500,
  timeout: 500,
  cancelled: 500,
  terminated: 500,
  engine_lost: 500,
  orphans_pending: 500,
  adopt_failed: 500,
  edit_refused: 500,
  move_failed: 500,
  wrong_pool: 409,
  policy_denied: 500,
  state_damaged: 500,
  state_exists: 500,
  state_too_large: 500,
  deletes_refused: 500,
  program_changed: 500,
  hook_failed: 500,
  hook_interrupted: 500,
  unhealthy: 500,
  check_failed: 500,
  check_inconclusive: 500,
  rejected: 500,
  approval_expired: 500,
  resources_gone: 500,
  not_needed: 500,
} as const;

export type ErrorCode = keyof typeof errorCodes;

export interface FieldIssue {
  path: string;
  message: string;
}

/** An error whose message is meant for the user, and holds no secret. */
export class StackyardError extends Error {
  override readonly name: string = "StackyardError";
  readonly issues: FieldIssue[] | undefined;

  constructor(
    readonly code: ErrorCode,
    message: string,
    options: { cause?: unknown; issues?: FieldIssue[] } = {},
  ) {
    super(message, { cause: options.cause });
    this.issues = options.issues;
  }
}

export function isErrorCode(code: unknown): code is ErrorCode {
  return typeof code === "string" && Object.hasOwn(errorCodes, code);
}

const guardCodes: string[] = [
  "unauthorized",
  "forbidden",
  "stack_protected",
  "has_dependents",
  "version_blocked",
  "stack_pinned",
  "policy_denied",
  "deletes_refused",
] satisfies ErrorCode[];

/** Whether the code means a refusal for lack of rights, or by a guard. The audit log records these. */
export function isGuardRefusal(code: string | undefined): boolean {
  return code !== undefined && guardCodes.includes(code);
}

export function messageOf(error: unknown): string {
  if (error instanceof AggregateError && !error.message) return messageOf(error.errors[0]);
  if (error instanceof Error) return error.message;
  return typeof error === "string" ? error : (JSON.stringify(error) ?? String(error));
}

/** What went wrong underneath an error that only wraps another, as `fetch` does with "fetch failed". */
export function causeOf(error: unknown): unknown {
  return error instanceof Error && error.cause ? error.cause : error;
}

/** Turns a failure that was stored or sent as data into an error again. */
export function errorFrom({ code, message }: { code: string; message: string }): StackyardError {
  return new StackyardError(code as ErrorCode, message);
}

export function stackNotFound(id: string): StackyardError {
  return new StackyardError("stack_not_found", `There is no stack ${id}. Check the name, or deploy it first.`);
}

export function mustExistError(id: string): StackyardError {
  return new StackyardError("stack_not_found", `There is no stack ${id}, and this request may not create one.`);
}

/** An error that names each bad field. */
export function invalid(code: ErrorCode, subject: string, issues: FieldIssue[]): StackyardError {
  const lines = issues.slice(0, 10).map(({ path, message }) => (path ? `${path}: ${message}` : message));
  return new StackyardError(code, `${subject}: ${lines.join("; ")}`, { issues: issues.slice(0, 100) });
}

/** A refusal that names the request's field which it is about, so that a form can show it beside that field. */
export function refusalAt(path: string, message: string, code: ErrorCode = "invalid_request"): StackyardError {
  return new StackyardError(code, message, { issues: [{ path, message }] });
}

/** Returns the result, or the refusal that `work` throws. Any other error, such as an outage, is thrown on. */
export async function orRefusal<T>(work: Promise<T>): Promise<T | StackyardError> {
  try {
    return await work;
  } catch (error) {
    if (error instanceof StackyardError) return error;
    throw error;
  }
}

export const CANCELLED = "Cancelled on request.";

export function cancelledError(): StackyardError {
  return new StackyardError("cancelled", CANCELLED);
}

/** Puts a stack's ID in front of a refusal's message. */
export function aboutStack(id: string, error: StackyardError): StackyardError {
  return new StackyardError(error.code, `${id}: ${error.message}`, { issues: error.issues });
}
