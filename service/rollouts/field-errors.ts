// Refusals that name the field of the request which they are about, so that a form can show them beside it.
import { orRefusal, StackyardError } from "../../model/errors.js";

export function refusalAt(path: string, message: string): StackyardError {
  return new StackyardError("invalid_request", message, { issues: [{ path, message }] });
}

/** Returns the result of `work`, or throws its refusal as one about this field. */
export async function atField<T>(path: string, work: Promise<T>): Promise<T> {
  const result = await orRefusal(work);
  if (!(result instanceof StackyardError)) return result;
  throw new StackyardError(result.code, result.message, { issues: [{ path, message: result.message }] });
}
