import { createHash } from 'node:crypto';
import { readFile } from 'node:fs/promises';
import { buffer } from 'node:stream/consumers';
import { gzipSync } from 'node:zlib';
import type { PageData, PlanReport } from '../plan-report.ts';
import { attachmentsOf } from '../reading.ts';
import type { Making, OpenAttachment, ReportFile } from './report-file.ts';

const MAX_ATTACHED_BYTES = 25 * 2 ** 20;
/** Of that, for the calls of load plans that are no listed failure. They are many, and much alike. */
const MAX_LOAD_BYTES = 2 * 2 ** 20;

/** A smaller report stays plain in the page, where a search of the file finds its text. */
const PACKED_FROM = 2 ** 20;

/** One page that needs nothing else. Its policy lets it run its own script, and load nothing. */
export async function htmlFile(plans: PlanReport[], { stamp, open, linkOf }: Making): Promise<ReportFile> {
  const [script, style] = [await asset('report-page.js'), await asset('report-page.css')];
  const { blocks, attached } = await embed(plans, open);
  const links = linkOf && Object.fromEntries(plans.map(({ id }) => [id, linkOf(id)]));
  const json = JSON.stringify({ plans, attached, links } satisfies PageData);
  const [type, data] =
    json.length < PACKED_FROM
      ? ['application/json', json.replaceAll('<', '\\u003c')]
      : ['application/gzip', gzipSync(json, { level: 3 }).toString('base64')];
  const policy = `default-src 'none'; script-src '${hashOf(script)}'; style-src '${hashOf(style)}'; img-src data: blob:; media-src blob:; base-uri 'none'; form-action 'none'`;
  const content = `<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="${policy}">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>Stride report</title>
<link rel="icon" href="data:,">
<style>${style}</style>
</head>
<body>
<div id="app"></div>
<noscript>This report needs JavaScript. If a CI server shows it and blocks scripts, download the file and open it.</noscript>
<script type="${type}" id="report">${data}</script>
${blocks.map((block, index) => `<script type="text/plain" id="attached-${index}">${block}</script>\n`).join('')}<script>${script}</script>
</body>
</html>
`;
  return { path: `${stamp}-report.html`, content };
}

/** Equal attachments are stored once. When the room runs out, those of plans that passed are left out first. */
async function embed(
  plans: PlanReport[],
  open: OpenAttachment,
): Promise<{ blocks: string[] } & Pick<PageData, 'attached'>> {
  const blocks: string[] = [];
  const attached: PageData['attached'] = {};
  const indexes = new Map<string, number>();
  const all = plans.flatMap((plan) => {
    const ofFailures = new Set(plan.failures.flatMap(({ call }) => call?.attachments.map(({ file }) => file) ?? []));
    return attachmentsOf(plan).map((attachment) => {
      const rank = ofFailures.has(attachment.file) ? 0 : plan.status === 'PASSED' ? 2 : 1;
      return { id: plan.id, attachment, rank, isOfLoad: rank > 0 && plan.timeline && !plan.files.includes(attachment) };
    });
  });
  let [room, loadRoom] = [MAX_ATTACHED_BYTES, MAX_LOAD_BYTES];
  for (const { id, attachment, isOfLoad } of all.sort((a, b) => a.rank - b.rank)) {
    if (attachment.bytes > room || (isOfLoad && attachment.bytes > loadRoom)) continue;
    const content = await buffer(await open(id, attachment));
    const hash = hashOf(content);
    if (!indexes.has(hash)) {
      indexes.set(hash, blocks.push(content.toString('base64')) - 1);
      room -= content.length;
      if (isOfLoad) loadRoom -= content.length;
    }
    attached[`${id}/${attachment.file}`] = `attached-${indexes.get(hash)}`;
  }
  return { blocks, attached };
}

/** The build puts it beside this code. */
function asset(name: string): Promise<string> {
  return readFile(new URL(name, import.meta.url), 'utf8');
}

function hashOf(content: string | Buffer): string {
  return `sha256-${createHash('sha256').update(content).digest('base64')}`;
}
