// Follows docs/production.md, command by command, against the example service.

import { readFileSync } from "node:fs";
import { fileURLToPath } from "node:url";
import { expect, test } from "vitest";
import { sandbox } from "./support.js";

const path = (name) => fileURLToPath(new URL(`../../${name}`, import.meta.url));
const PAGE = readFileSync(path("docs/production.md"), "utf8");

/** The arguments of each command that the page shows under this heading. */
function commandsOf(heading, pid) {
  const section = PAGE.split(/^## /m).find((text) => text.startsWith(heading));
  return [...section.matchAll(/^\$ sgen-gc (.*)$/gm)].map(([, line]) => line.replace("PID", pid).split(" "));
}

test("three commands at most name the leak, and three the late thread", async (context) => {
  const { node, run, start } = sandbox(context);
  const service = node([path(/node (build\S+)/.exec(PAGE)[1])]);
  await service.prints("stdout", /Serving/);
  const follow = async (heading) => {
    const commands = commandsOf(heading, service.pid);
    expect(commands.length).toBeLessThanOrEqual(3);
    let result;
    for (const command of commands) expect((result = await run(...command))).toMatchObject({ status: 0 });
    return result.stdout;
  };

  // The page begins with a service that has been stalling for a while, and whose cache of sessions is full.
  const top = start("top", "-p", service.pid, "--interval", "200ms");
  await top.prints("stdout", /(billing.* kept pauses waiting[^]*){4}/);
  top.kill();

  const [, firstPath] = /HELD BY.*\n(.*)/.exec(await follow("A leak"));
  expect(firstPath).toMatch(/ app\.auditTrail +app\.auditTrail\[\d+\]\.note /);
  const stall = await follow("A stall");
  // The thread stops as it allocates inside `run`, or else one frame further out, as it leaves `run`.
  expect(stall).toMatch(
    /^A late thread\..* Thread \d \(.*billing.*\) was late.*\n(.*billing\.js.*\n)?.*signReceipt.*billing\.js/m,
  );
  expect([service.exitCode, service.text.stderr]).toEqual([null, ""]);
});
