import js from "@eslint/js";
import { defineConfig } from "eslint/config";
import globals from "globals";
import tseslint from "typescript-eslint";

// A folder may import only the folders after it.
const LAYERS = [
  "cli",
  "tools",
  "objects",
  "assemblyscript",
  "c",
  "sgen",
  "attach",
  "probes",
  "protocol",
  "threads",
  "client",
  "memory",
  "platform",
  "stack",
];
const CLIENTS = ["objects", "assemblyscript", "c"];

function layerRule(layer, index) {
  const isClient = CLIENTS.includes(layer);
  const banned = isClient
    ? LAYERS.filter((other) => other !== layer && !["stack", "platform", "abi"].includes(other))
    : LAYERS.slice(0, index);
  const message = isClient ? "A client uses the public API only." : "Imports point down the layers only.";
  const patterns = [{ regex: `^(\\.\\./)+(${banned.join("|")})/`, message }];
  if (index > LAYERS.indexOf("tools")) {
    patterns.push({
      regex: "^(node:|pino$|yargs)",
      allowTypeImports: true,
      message: "The library also loads in a browser: go through src/platform.",
    });
  }
  return { files: [`src/${layer}/**`], rules: { "no-restricted-imports": ["error", { patterns }] } };
}

export default defineConfig(
  { ignores: ["dist", "build"] },
  js.configs.recommended,
  { languageOptions: { globals: { ...globals.node, ...globals.browser } } },
  {
    files: ["**/*.ts"],
    extends: [tseslint.configs.strict],
    rules: { "@typescript-eslint/explicit-function-return-type": ["error", { allowExpressions: true }] },
  },
  LAYERS.map(layerRule).slice(1),
);
