import js from "@eslint/js";
import { defineConfig } from "eslint/config";
import globals from "globals";
import tseslint from "typescript-eslint";

// A folder may import only the folders after it, be it code or types.
const LAYERS =
  "cli tools toolchain objects assemblyscript c compiled attach sgen probes protocol threads client memory abi platform";
const COLLECTOR_LAYERS = "heap wiring mutator inspect control plan weak roots trace space types options api";
const SPACES = ["nursery", "major", "large", "frozen"];
const PLANS = ["copying", "sticky", "barrier-free"];
const CLIENTS = ["objects", "assemblyscript", "c", "compiled"];

const layers = LAYERS.split(" ");
const above = (list, name) => list.slice(0, list.indexOf(name));
const ban = (folders, message) =>
  folders.length === 0 ? [] : [{ regex: `^(\\.\\./)+(${folders.join("|")})/`, message }];
const rule = (files, patterns) => ({
  files: [files],
  rules: { "no-restricted-imports": ["error", { patterns }] },
});

function layerPatterns(layer) {
  const allowed = [layer, "compiled", "abi", "platform"];
  const patterns = CLIENTS.includes(layer)
    ? ban(
        layers.filter((other) => !allowed.includes(other)),
        "A client uses the public API and the schema only.",
      )
    : ban(above(layers, layer), "Imports point down the layers only.");
  if (layers.indexOf(layer) <= layers.indexOf("toolchain")) return patterns;
  const message = "The library also loads in a browser: go through src/platform.";
  return [...patterns, { regex: "^(node:|pino$|yargs)", allowTypeImports: true, message }];
}

function collectorPatterns(layer) {
  return [
    ...layerPatterns("sgen"),
    ...ban(above(COLLECTOR_LAYERS.split(" "), layer), "Imports point down the collector's layers only."),
  ];
}

/** The spaces know nothing of each other, and nor do the plans. */
function siblingRules(layer, folders) {
  return folders.map((folder) =>
    rule(`src/sgen/${layer}/${folder}/**`, [
      ...collectorPatterns(layer),
      ...ban(
        folders.filter((other) => other !== folder),
        `The folders of ${layer} do not know each other.`,
      ),
    ]),
  );
}

export default defineConfig(
  { ignores: ["dist", "build", "assemblyscript/runtime/abi.ts"] },
  js.configs.recommended,
  { languageOptions: { globals: { ...globals.node, ...globals.browser } } },
  {
    files: ["**/*.ts"],
    extends: [tseslint.configs.strict],
    rules: { "@typescript-eslint/explicit-function-return-type": ["error", { allowExpressions: true }] },
  },
  layers.slice(1).map((layer) => rule(`src/${layer}/**`, layerPatterns(layer))),
  COLLECTOR_LAYERS.split(" ").map((layer) => rule(`src/sgen/${layer}/**`, collectorPatterns(layer))),
  siblingRules("space", SPACES),
  siblingRules("plan", PLANS),
  // What a layer returns is the definition of its type.
  { files: ["src/sgen/wiring/**"], rules: { "@typescript-eslint/explicit-function-return-type": "off" } },
  // AssemblyScript has no modules of constants but namespaces, and no statics but a class's.
  {
    files: ["src/**/assembly/**"],
    rules: { "@typescript-eslint/no-extraneous-class": "off", "no-restricted-imports": "off" },
  },
);
