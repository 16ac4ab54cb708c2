import { DefaultLogger, Runtime } from "@temporalio/worker";
import { once } from "es-toolkit";

/** Has the workers in the test's own process log only errors. Temporal takes its settings once for each process. */
export const quietenTemporal = once(() => {
  Runtime.install({
    logger: new DefaultLogger("ERROR"),
    telemetryOptions: { logging: { forward: {}, filter: { core: "ERROR", other: "ERROR" } } },
  });
});
