import { describe } from "vitest";
import { describeWithClang } from "./build.js";

describeWithClang("C programs", () => {
  describe("gc.h", () => import("./gc.js"));
  describe("sgen.h", () => import("./sgen.js"));
  describe("sgen-cc", () => import("./command.js"));
});
