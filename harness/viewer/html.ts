/** Puts a trace, the page's script and its style into one file that needs nothing else. */
import { createHash } from 'node:crypto';
import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import type { TraceFile } from '../report/trace/format.ts';
import { UsageError } from '../support/errors.ts';
import { PACKAGE_DIR } from '../support/paths.ts';

export function pageOf(trace: TraceFile): string {
  const [script, style] = [built('page.js'), built('page.css')];
  // The browser itself then refuses any request, and any script but this one.
  const policy = [
    "default-src 'none'",
    `script-src ${hashSource(script)}`,
    `style-src ${hashSource(style)}`,
    "base-uri 'none'",
    "form-action 'none'",
  ];
  // This is the only place for the trace's text, and with no `<` it cannot end its element.
  const data = JSON.stringify(trace).replaceAll('<', String.raw`\u003c`);
  return `<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="${policy.join('; ')}">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>stuntrig trace</title>
<style>${style}</style>
</head>
<body>
<noscript>This page needs JavaScript to draw the trace.</noscript>
<script id="trace" type="application/json">${data}</script>
<script>${script}</script>
</body>
</html>
`;
}

function built(name: string): string {
  const file = join(PACKAGE_DIR, 'dist', 'page', name);
  if (existsSync(file)) return readFileSync(file, 'utf8');
  throw new UsageError(`${file} is missing. Run \`npm run build\` in ${PACKAGE_DIR}.`);
}

function hashSource(text: string): string {
  return `'sha256-${createHash('sha256').update(text).digest('base64')}'`;
}
