import { defineConfig } from "vitest/config";

// Node parses these at every start, which doubles its cost. The tests start hundreds of processes, and use no TLS.
delete process.env.NODE_EXTRA_CA_CERTS;

// Tests, and the workers and processes that they start, get the build of the collector that has its assertions.
const CONDITION = "sgen-gc-assertions";
process.env.NODE_OPTIONS = `${process.env.NODE_OPTIONS ?? ""} --conditions=${CONDITION}`;

export default defineConfig({
  ssr: { resolve: { conditions: [CONDITION] } },
  test: {
    include: ["test/**/*.test.js"],
    testTimeout: 120_000,
    hookTimeout: 120_000,
    maxWorkers: 2,
    // Files share a process, and with it the code that V8 has compiled. So a module that several files import
    // registers no hook as it loads.
    isolate: false,
    // Tests run the built package as Node loads it, which is also what their workers load.
    server: { deps: { external: [/\/(dist|build)\//] } },
  },
});
