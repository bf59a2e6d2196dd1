#!/usr/bin/env node
import "../dist/toolchain/cc/main.js";
