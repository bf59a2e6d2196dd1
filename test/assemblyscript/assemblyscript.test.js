// One test file for all three, because each test file would load the compiler and warm it up again.

import { describe } from "vitest";

describe("compiling", () => import("./compiling.js"));
describe("hosting", () => import("./hosting.js"));
describe("programs", () => import("./programs.js"));
