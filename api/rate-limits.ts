// Each API process counts by itself, in memory, and by the minute.
import { RateLimiterMemory, RateLimiterRes } from "rate-limiter-flexible";
import { StackyardError } from "../model/errors.js";
import type { Settings } from "../model/settings.js";

const MINUTE_SECONDS = 60;
const DAY_SECONDS = 86_400;

export class RateLimitError extends StackyardError {
  readonly retryAfterSeconds: number;
  /** This is the first refusal in its minute. The audit log records only that one. */
  readonly isFirst: boolean;

  constructor(what: string, limit: number, { msBeforeNext, consumedPoints }: RateLimiterRes) {
    const seconds = Math.max(1, Math.ceil(msBeforeNext / 1000));
    super("rate_limited", `More than ${limit} ${what} in a minute. Try again in ${seconds} s.`);
    this.retryAfterSeconds = seconds;
    this.isFirst = consumedPoints === limit + 1;
  }
}

export class RateLimits {
  private readonly requests: RateLimiterMemory;
  private readonly failures: RateLimiterMemory;
  /** Which token of the settings has lately been used from which address. */
  private readonly familiar: RateLimiterMemory = new RateLimiterMemory({ points: 1, duration: DAY_SECONDS });

  constructor({ requestsPerMinute, failuresPerMinute }: Settings["rateLimits"]) {
    this.requests = new RateLimiterMemory({ points: requestsPerMinute, duration: MINUTE_SECONDS });
    this.failures = new RateLimiterMemory({ points: failuresPerMinute, duration: MINUTE_SECONDS });
  }

  /** `key` is a caller's ID, or an address where there is no caller yet. */
  countRequest(key: string): Promise<void> {
    return count(this.requests, key, "requests");
  }

  countFailure(key: string): Promise<void> {
    return count(this.failures, key, "failed sign-ins or refused requests");
  }

  /**
   * A token of the settings may be weak. So once an address is past its limit of failures, a correct guess is refused
   * too. A token that has already worked from that address is exempt, so that one broken client does not lock out
   * others behind it.
   */
  async requireNoGuess(address: string, tokenName: string): Promise<void> {
    const key = `${address} ${tokenName}`;
    if (await this.familiar.get(key)) return;
    const used = await this.failures.get(address);
    if (used && used.msBeforeNext > 0 && used.consumedPoints >= this.failures.points) await this.countFailure(address);
    await this.familiar.set(key, 1, DAY_SECONDS);
  }
}

async function count(limiter: RateLimiterMemory, key: string, what: string): Promise<void> {
  try {
    await limiter.consume(key);
  } catch (error) {
    throw error instanceof RateLimiterRes ? new RateLimitError(what, limiter.points, error) : error;
  }
}
