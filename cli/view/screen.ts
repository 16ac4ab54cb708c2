import { exitCodes } from "../exit-codes.js";
import { note, say } from "./text.js";

/** Lines that stay, above a part that is redrawn. In a pipe there are only the lines that stay. */
export interface Screen {
  live: boolean;
  print(...lines: string[]): void;
  draw(lines: string[]): void;
  close(): void;
}

/** With `json`, standard output is kept for the result. */
export async function openScreen(json: boolean = false): Promise<Screen> {
  const nothing = (): void => undefined;
  if (json)
    return { live: false, print: (...lines) => lines.forEach((line) => note(line)), draw: nothing, close: nothing };
  if (!process.stdout.isTTY || process.env.TERM === "dumb")
    return { live: false, print: say, draw: nothing, close: nothing };

  const update = (await import("log-update")).createLogUpdate(process.stdout, { showCursor: true });
  let drawn: string[] = [];
  let timer: NodeJS.Timeout | undefined;
  const draw = (lines: string[]): void => {
    drawn = lines;
    timer ??= setTimeout(() => {
      timer = undefined;
      if (drawn.length > 0) update(drawn.join("\n"));
    }, 30);
  };
  return {
    live: true,
    draw,
    print(...lines) {
      update.clear();
      say(...lines);
      draw(drawn);
    },
    close() {
      drawn = [];
      update.clear();
    },
  };
}

/** Ctrl-C never cancels: it says how to, and the second one detaches. Returns the function that undoes this. */
export function onInterrupt(screen: Screen, how: { cancel: string; follow: string }): () => void {
  let warned = !screen.live;
  const listener = (): void => {
    if (!warned) {
      warned = true;
      return screen.print(
        "",
        `It is still running. To cancel it: ${how.cancel}`,
        "Press Ctrl-C again to detach and leave it running.",
      );
    }
    screen.close();
    note(`Detached; it keeps running. To follow it: ${how.follow}\nTo cancel it: ${how.cancel}`);
    process.exit(exitCodes.detached);
  };
  process.on("SIGINT", listener);
  return () => void process.off("SIGINT", listener);
}
