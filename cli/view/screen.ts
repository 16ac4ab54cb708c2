import type { createLogUpdate } from "log-update";
import { exitCodes } from "../exit-codes.js";
import { note, say } from "./text.js";

/** Where a command shows work in progress: lines that stay, above a part that is redrawn. */
export interface Screen {
  /** Whether this is a terminal. Otherwise nothing is drawn, and there are only the lines that stay. */
  live: boolean;
  /** Adds lines that stay. */
  print(...lines: string[]): void;
  /** Replaces the part that is redrawn. */
  draw(lines: string[]): void;
  /** Removes the part that is redrawn. */
  close(): void;
}

/** Events can come faster than a terminal draws, so drawing waits this long and shows the newest. */
const redrawMs = 30;

/** With `json`, progress goes to standard error, so that standard output holds only the result. */
export async function openScreen(json: boolean = false): Promise<Screen> {
  if (json) return plainScreen(note);
  if (!process.stdout.isTTY || process.env.TERM === "dumb") return plainScreen(say);
  const { createLogUpdate } = await import("log-update");
  return liveScreen(createLogUpdate(process.stdout, { showCursor: true }));
}

function plainScreen(printLine: (line: string) => void): Screen {
  return {
    live: false,
    print(...lines) {
      for (const line of lines) printLine(line);
    },
    draw() {},
    close() {},
  };
}

function liveScreen(update: ReturnType<typeof createLogUpdate>): Screen {
  let newest: string[] = [];
  let redrawPending = false;

  function redrawSoon(): void {
    if (redrawPending) return;
    redrawPending = true;
    setTimeout(() => {
      redrawPending = false;
      if (newest.length > 0) update(newest.join("\n"));
    }, redrawMs);
  }

  return {
    live: true,
    print(...lines) {
      update.clear();
      say(...lines);
      redrawSoon();
    },
    draw(lines) {
      newest = lines;
      redrawSoon();
    },
    close() {
      newest = [];
      update.clear();
    },
  };
}

/**
 * Gives `watch` a screen. Meanwhile Ctrl-C detaches from the work, and never cancels it. At a terminal the first Ctrl-C
 * only says how to cancel, and the second detaches.
 */
export async function watchOnScreen<T>(
  flags: { json?: boolean },
  commands: { cancel: string; follow: string },
  watch: (screen: Screen) => Promise<T>,
): Promise<T> {
  const screen = await openScreen(flags.json);
  let shouldWarn = screen.live;

  function interrupted(): void {
    if (shouldWarn) {
      shouldWarn = false;
      screen.print("", `It is still running. To cancel it: ${commands.cancel}`);
      screen.print("Press Ctrl-C again to stop following and leave it running.");
      return;
    }
    screen.close();
    note(`No longer following; it keeps running. To follow it: ${commands.follow}\nTo cancel it: ${commands.cancel}`);
    process.exit(exitCodes.detached);
  }

  process.on("SIGINT", interrupted);
  try {
    return await watch(screen);
  } finally {
    process.off("SIGINT", interrupted);
    screen.close();
  }
}
