import { defineConfig } from "vitest/config";

// Node parses these at every start, which doubles its cost. The tests start hundreds of processes, and use no TLS.
delete process.env.NODE_EXTRA_CA_CERTS;

// Tests, and the workers and processes that they start, get the build of the collector that has its assertions.
const CONDITION = "sgen-gc-assertions";
process.env.NODE_OPTIONS = `${process.env.NODE_OPTIONS ?? ""} --conditions=${CONDITION}`;

// These files spend their time in compilers, browsers and whole programs. They run apart, as `npm run test:slow`,
// so that `npm test` stays under three minutes on two cores. CI runs both.
const SLOW = [
  "test/{assemblyscript,attach,kills,project}/*.test.js",
  "test/{cli,log,trace}/command.test.js",
  "test/collector/memory.test.js",
  "test/objects/{browser,examples}.test.js",
  "test/pictures/page.test.js",
  "test/scheme/programs.test.js",
  "test/threads/mutators.test.js",
];

export default defineConfig({
  ssr: { resolve: { conditions: [CONDITION] } },
  test: {
    projects: [
      { extends: true, test: { name: "quick", include: ["test/**/*.test.js"], exclude: SLOW } },
      { extends: true, test: { name: "slow", include: SLOW } },
    ],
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
