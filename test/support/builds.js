import * as asserting from "../../dist/index.asserting.js";
import * as shipped from "../../dist/index.js";

/** The collector with its assertions and seams, and the bundle that users get. */
export const BUILDS = { asserting, shipped };
