// One test file for all of these, because each test file would load the compiler and warm it up again.

import { describe } from "vitest";

describe("compiling", () => import("./compiling.js"));
describe("hosting", () => import("./hosting.js"));
describe("bindings", () => import("./bindings.js"));
describe("libraries", () => import("./libraries.js"));
describe("programs", () => import("./programs.js"));
