import fs from 'node:fs';
import type { Server } from '@stride/service';
import { sha256 } from '@stride/system';

const POLICY = [
  "default-src 'none'",
  "script-src 'self'",
  "style-src 'self'",
  "connect-src 'self'",
  'img-src data: blob:',
  'media-src blob:',
  "base-uri 'none'",
  "form-action 'none'",
  "frame-ancestors 'none'",
  "require-trusted-types-for 'script'",
].join('; ');
const ICON = `<svg xmlns='http://www.w3.org/2000/svg' viewBox='-4 -4 24 24'><rect x='-4' y='-4' width='24' height='24' rx='6' fill='#2f55d4'/><path d='M2.5 3.5l4.5 4.5-4.5 4.5M8.5 3.5l4.5 4.5-4.5 4.5' fill='none' stroke='#fff' stroke-width='2.2'/></svg>`;
const PAGE = `<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>Stride</title>
<link rel="icon" href="data:image/svg+xml,${encodeURIComponent(ICON)}">
<link rel="stylesheet" href="console-page.css">
<script defer src="console-page.js"></script>
</head>
<body><div id="app"></div><noscript>The console needs JavaScript.</noscript></body>
</html>
`;

/** The console's page holds no data, and so needs no key. */
export function addConsolePage(server: Server): void {
  // The build puts them beside this code.
  const built = (name: string) => () => fs.readFileSync(new URL(name, import.meta.url), 'utf8');
  addFile(server, '/', 'text/html', () => PAGE);
  addFile(server, '/console-page.js', 'text/javascript', built('console-page.js'));
  addFile(server, '/console-page.css', 'text/css', built('console-page.css'));
}

function addFile(server: Server, route: string, type: string, read: () => string): void {
  let file: { content: string; etag: string } | undefined;
  server.get(route, { config: { open: true } }, ({ headers }, reply) => {
    if (!file) {
      const content = read();
      file = { content, etag: `"${sha256(content)}"` };
    }
    void reply.type(`${type}; charset=utf-8`).headers({
      etag: file.etag,
      'cache-control': 'no-cache',
      'content-security-policy': POLICY,
      'x-content-type-options': 'nosniff',
      'referrer-policy': 'no-referrer',
    });
    return headers['if-none-match'] === file.etag ? reply.code(304).send() : reply.send(file.content);
  });
}
