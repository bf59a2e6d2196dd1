// Renders the report as one file. Data from the log appears only in the JSON block, and the page shows it as text.

import { createHash } from "node:crypto";
import { script, style } from "./bundle.js";
import type { Report } from "./model.js";

function policySource(text: string): string {
  return `'sha256-${createHash("sha256").update(text).digest("base64")}'`;
}

export function renderReport(report: Report): string {
  // Every `<` is escaped, so that no name can end the script block or open a comment in it.
  const data = JSON.stringify(report).replaceAll("<", "\\u003c");
  const policy = `default-src 'none'; script-src ${policySource(script)}; style-src ${policySource(style)}`;
  return `<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="${policy}">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>sgen-gc report</title>
<style>${style}</style>
</head>
<body>
<noscript>This report is drawn by a script, which needs no network.</noscript>
<script type="application/json" id="report">${data}</script>
<script>${script}</script>
</body>
</html>
`;
}
