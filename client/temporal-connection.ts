import { Connection } from "@temporalio/client";
import type { Settings } from "../model/settings.js";
import { temporalOptions } from "./temporal-options.js";

const thisMachine = /^(localhost\.?|127(\.\d+){3}|0\.0\.0\.0|\[::1?\])(:\d+)?$/i;

/** A connection to Temporal's server, which is opened at its first call. */
export function connectionTo(settings: Settings): Connection {
  const channelArgs = {
    "grpc.max_reconnect_backoff_ms": 2000,
    // gRPC sends even loopback calls to the proxy in https_proxy, which cannot reach this machine's own ports.
    "grpc.enable_http_proxy": thisMachine.test(settings.temporal.address) ? 0 : 1,
  };
  return Connection.lazy({ ...temporalOptions(settings), channelArgs });
}
