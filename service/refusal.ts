import { StackyardError } from "../model/errors.js";

/** Returns the result, or the refusal that `work` throws. Any other error, such as an outage, is thrown on. */
export async function orRefusal<T>(work: Promise<T>): Promise<T | StackyardError> {
  try {
    return await work;
  } catch (error) {
    if (error instanceof StackyardError) return error;
    throw error;
  }
}
