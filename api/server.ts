import { messageOf, StackyardError } from "../model/errors.js";
import { DEFAULT_PORT } from "../model/settings.js";
import type { Service } from "../service/service.js";
import { retireRemovedSources, watchSources } from "../service/sources/watch.js";
import { createApp } from "./app.js";

/** How long a stop waits for clients to finish reading their answers. */
const CLOSE_MS = 5000;

export interface Server {
  url: string;
  stop(): Promise<void>;
}

export async function startServer(service: Service, version: string): Promise<Server> {
  const { host, port, isDev } = service.settings;
  const app = await createApp(service, version);
  await retireRemovedSources(service);
  const listening = app.listen({ host, port }).catch((error: NodeJS.ErrnoException) => {
    // Each folder may have a `stackyard dev` of its own, and the CLI finds it on any port.
    if (isDev && port === DEFAULT_PORT && error.code === "EADDRINUSE") return app.listen({ host, port: 0 });
    throw error;
  });
  const url = await listening.catch((error: unknown) => {
    throw new StackyardError(
      "invalid_settings",
      `Cannot listen on ${host}:${port}: ${messageOf(error)}. Choose another port.`,
    );
  });
  const stopping = new AbortController();
  const watching = watchSources(service, stopping.signal);
  return {
    url,
    async stop() {
      stopping.abort();
      // A client that has stopped reading must not keep the process alive.
      const timer = setTimeout(() => app.server.closeAllConnections(), CLOSE_MS);
      await app.close();
      clearTimeout(timer);
      // A fetch or an install in progress is abandoned, and the next start repeats it.
      await service.codeCache.close();
      await watching;
    },
  };
}
