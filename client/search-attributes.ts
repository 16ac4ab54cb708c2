import { status as GrpcStatus } from "@grpc/grpc-js";
import { isGrpcServiceError, type Connection } from "@temporalio/client";
import type { Logger } from "pino";
import { messageOf } from "../model/errors.js";
import { searchAttributes } from "../model/names.js";

const CALL_MS = 5000;
const REGISTER_MS = 30_000;

/** Temporal's number for the type of a search attribute that is matched whole. */
const KEYWORD = 2;

const names: string[] = Object.values(searchAttributes);

function codeOf(error: unknown): GrpcStatus | undefined {
  return isGrpcServiceError(error) ? error.code : undefined;
}

/** Stackyard's search attributes in one namespace. They only serve searches, so nothing here throws. */
export class SearchAttributes {
  /** Whether the namespace had all of them at the last check. A workflow that sets an unregistered one gets stuck. */
  usable: boolean = false;
  private lastWarning: string | undefined;

  constructor(
    private readonly connection: Connection,
    private readonly namespace: string,
    private readonly log: Logger,
  ) {}

  /** Registers those that are missing. */
  async ensure(): Promise<void> {
    try {
      this.usable = await this.canSearch();
      if (!this.usable) {
        await this.register();
        this.usable = await this.canSearch();
      }
      this.lastWarning = undefined;
    } catch (error) {
      const warning = `Cannot check or register the search attributes ${names.join(", ")}: ${messageOf(error)}`;
      if (warning !== this.lastWarning) this.log.warn(`${warning}. Deployments run without them.`);
      this.lastWarning = warning;
    }
  }

  /** Tests for the attributes with a search, since listing them needs rights that a worker may not have. */
  async canSearch(wanted: string[] = names, milliseconds: number = CALL_MS): Promise<boolean> {
    const request = { namespace: this.namespace, query: wanted.map((name) => `${name} = '-'`).join(" AND ") };
    try {
      await this.within(milliseconds, () => this.connection.workflowService.countWorkflowExecutions(request));
      return true;
    } catch (error) {
      if (codeOf(error) === GrpcStatus.INVALID_ARGUMENT) return false;
      throw error;
    }
  }

  private async register(): Promise<void> {
    const { namespace } = this;
    const { operatorService } = this.connection;
    const { customAttributes } = await this.within(CALL_MS, () => operatorService.listSearchAttributes({ namespace }));
    const missing = names.filter((name) => !(name in customAttributes));
    if (missing.length === 0) return;
    const request = { namespace, searchAttributes: Object.fromEntries(missing.map((name) => [name, KEYWORD])) };
    try {
      await this.within(REGISTER_MS, () => operatorService.addSearchAttributes(request));
    } catch (error) {
      // Another worker was first.
      if (codeOf(error) !== GrpcStatus.ALREADY_EXISTS) throw error;
    }
  }

  private within<T>(milliseconds: number, call: () => Promise<T>): Promise<T> {
    return this.connection.withDeadline(Date.now() + milliseconds, call);
  }
}
