import { expect, test } from "vitest";
import { pauseBeforePoll } from "../../store/watcher.js";

test.for([
  ["right after an event", 1, 0, 11],
  ["after a second of silence", 1, 1000, 60],
  ["after an hour of silence", 1, 3_600_000, 110],
  ["with many waiters", 150, 3_600_000, 160],
  ["with very many", 10_000, 0, 210],
] as const)("the pause between two looks for new events stays short %s", ([, waiters, silentMs, pauseMs]) => {
  expect(pauseBeforePoll(waiters, silentMs)).toBe(pauseMs);
});
