import fs from 'node:fs';
import type { SharedFiles } from '@stride/cache';
import type { Grid } from '@stride/grid';
import type { Server, WithId } from '@stride/service';
import { sha256 } from '@stride/system';
import type { GridAnswer, PackageAnswer, RunAnswer } from '@stride/web-ui';
import { notFound } from '../rest/api-options.ts';
import type { ApiOptions } from '../rest/api-options.ts';
import { Timetable } from '../schedules/cron.ts';
import type { PackageRecord, PackageStore } from '../storage/package-store.ts';
import type { RunStore } from '../storage/run-store.ts';
import type { CacheUses } from './cache-uses.ts';
import { agentAnswer, gridAnswer } from './grid-answers.ts';
import { gridPictures } from './grid-picture.ts';
import { readListQuery } from './list-query.ts';
import { runRow, runsAnswer } from './run-answers.ts';

interface Parts {
  grid: Grid;
  cacheUses: CacheUses;
  files: SharedFiles;
  store: RunStore;
  packages: PackageStore;
}

const CONSOLE = '/rest/console';
/** Exclusions can cover any number of moments. Past this many, no next run is named. */
const MAX_EXCLUDED_MOMENTS = 600;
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

/** The console's page, which holds no data and so needs no key, and the routes that it reads, which do. */
export function addConsoleRoutes(server: Server, api: ApiOptions, parts: Parts): void {
  const { grid, cacheUses, files, store, packages } = parts;
  // The build puts them beside this code.
  const built = (name: string) => () => fs.readFileSync(new URL(name, import.meta.url), 'utf8');
  addFile(server, '/', 'text/html', () => PAGE);
  addFile(server, '/console-page.js', 'text/javascript', built('console-page.js'));
  addFile(server, '/console-page.css', 'text/css', built('console-page.css'));

  const picture = gridPictures(grid.pool);
  server.get(`${CONSOLE}/grid`, api, async ({ query }): Promise<GridAnswer> => ({
    ...(await gridAnswer(await picture(), grid.pool, cacheUses.read(), readListQuery(query))),
    cache: files.usage,
  }));
  server.get<WithId>(`${CONSOLE}/agents/:id`, api, async ({ params, query }) =>
    agentAnswer(await picture(), cacheUses.read(), params.id, readListQuery(query)),
  );
  server.get(`${CONSOLE}/runs`, api, ({ query }) => runsAnswer(store, readListQuery(query)));
  server.get<WithId>(`${CONSOLE}/runs/:id`, api, ({ params: { id } }): RunAnswer => {
    const record = store.record(id);
    if (!record) throw notFound('execution', id);
    // In this order, so that a report that has ended never comes with a run that has not.
    const report = store.liveReport(record);
    return { report, run: runRow(store, record) };
  });
  server.get(`${CONSOLE}/packages`, api, () =>
    packages
      .list()
      .map(packageAnswer)
      .sort((a, b) => a.name.localeCompare(b.name)),
  );
  server.get<WithId>(`${CONSOLE}/packages/:id`, api, ({ params: { id } }) => {
    const record = packages.get(id);
    if (!record) throw notFound('package', id);
    return packageAnswer(record);
  });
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

/** Without the parameters of schedules, which may be secrets. */
function packageAnswer({ id, name, deployedAtMs, plans, schedules }: PackageRecord): PackageAnswer {
  return {
    id,
    name,
    deployedAtMs,
    plans,
    schedules: schedules.map((schedule) => ({
      name: schedule.name,
      cron: schedule.cron,
      planName: schedule.planName,
      active: schedule.active,
      nextAtMs: schedule.active ? nextRun(new Timetable(schedule)) : undefined,
    })),
  };
}

function nextRun(timetable: Timetable): number | undefined {
  let atMs = timetable.nextAfter(Date.now());
  for (let turn = 0; turn < MAX_EXCLUDED_MOMENTS && atMs < Infinity; turn++, atMs = timetable.nextAfter(atMs))
    if (!timetable.isExcluded(atMs)) return atMs;
  return undefined;
}
