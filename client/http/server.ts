import { messageOf, StackyardError } from "../../model/errors.js";
import type { Services } from "../services.js";
import { createApp } from "./app.js";

export interface Server {
  url: string;
  stop(): Promise<void>;
}

export async function startServer(services: Services): Promise<Server> {
  const { host, port } = services.settings;
  const app = await createApp(services);
  const url = await app.listen({ host, port }).catch((error: unknown) => {
    throw new StackyardError(
      "invalid_settings",
      `Cannot listen on ${host}:${port}: ${messageOf(error)}. Choose another with --port.`,
    );
  });
  return {
    url,
    async stop() {
      // A client that has stopped reading must not keep the process alive.
      const timer = setTimeout(() => app.server.closeAllConnections(), 5000);
      await app.close();
      clearTimeout(timer);
    },
  };
}
