// One test file for all of these, because each test file would load the compiler and warm it up again.

import { afterAll, describe } from "vitest";
import { stopCompiler } from "./build.js";

afterAll(stopCompiler);

describe("compiling", () => import("./compiling.js"));
describe("hosting", () => import("./hosting.js"));
describe("bindings", () => import("./bindings.js"));
describe("libraries", () => import("./libraries.js"));
describe("programs", () => import("./programs.js"));
