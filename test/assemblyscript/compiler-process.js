// Runs asc for each message, and answers with its errors and warnings.

import asc from "assemblyscript/asc";

process.on("message", async (args) => {
  const { error, stderr } = await asc.main(args);
  process.send(stderr.toString() || error?.message || "");
});
