import { QueryClientProvider } from "@tanstack/react-query";
import { createRoot } from "react-dom/client";
import { queries } from "./data/live.js";
import { reloadRestoredPages } from "./data/session.js";
import { Pages } from "./routes.js";
import { SignedIn } from "./shell/session.js";
import { Shell } from "./shell/shell.js";
import { applySavedTheme } from "./shell/theme.js";

applySavedTheme();
reloadRestoredPages();
createRoot(document.getElementById("root") as HTMLElement).render(
  <QueryClientProvider client={queries}>
    <SignedIn>
      <Shell>
        <Pages />
      </Shell>
    </SignedIn>
  </QueryClientProvider>,
);
