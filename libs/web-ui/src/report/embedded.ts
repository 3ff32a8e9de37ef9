import type { PageData } from '@stride/reports';
import type { ReadFile } from '../run/attachment.tsx';

export async function readPageData(): Promise<PageData> {
  const element = document.getElementById('report');
  if (element?.getAttribute('type') !== 'application/gzip') return JSON.parse(element?.textContent ?? '');
  return new Response(blobOf(element).stream().pipeThrough(new DecompressionStream('gzip'))).json();
}

/** An attachment is decoded when it is shown. */
export function readerOf({ attached }: PageData, executionId: string): ReadFile {
  return async ({ file }, from) => {
    const block = document.getElementById(attached[`${executionId}/${file}`] ?? '');
    if (!block) throw new Error('The report had no room for this file. --reportType=json saves every attachment.');
    return blobOf(block).slice(from);
  };
}

/** The page's policy allows no `fetch`, not even of a data URL. */
function blobOf({ textContent }: HTMLElement): Blob {
  const text = atob(textContent);
  const bytes = new Uint8Array(text.length);
  for (let at = 0; at < text.length; at++) bytes[at] = text.charCodeAt(at);
  return new Blob([bytes]);
}
