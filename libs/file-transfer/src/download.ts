import { describeError, errorCode, InputError, StrideError } from '@stride/protocol';
import type { FileVersion } from '@stride/protocol';
import type { PeerClient } from '@stride/service';
import { pause } from '@stride/system';
import { parseDisposition } from './content-disposition.ts';
import type { ServedAs } from './content-disposition.ts';
import { saveStream } from './save-stream.ts';
import { checkZip } from './unzip.ts';

export interface DownloadSource {
  client: PeerClient;
  /** The base URL of the grid or proxy. */
  url: string;
  /** The longest silence, not a limit on the whole download. */
  readTimeoutMs: number;
  maxRetries: number;
  retryDelayMs: number;
  signal: AbortSignal;
}

export interface Download extends ServedAs {
  sha256: string;
  isArchive: boolean;
}

/** Downloads one version of a file. Network errors and broken archives are retried; a status other than 200 is not. */
export async function download(source: DownloadSource, wanted: FileVersion, file: string): Promise<Download> {
  const path = `/grid/file/${encodeSegment(wanted.fileId)}/${encodeSegment(wanted.version)}`;
  for (let attempt = 1; ; attempt++) {
    try {
      return await fetchOnce(source, path, file);
    } catch (cause) {
      if (errorCode(cause) === 'ENOSPC' || errorCode(cause) === 'EDQUOT') throw cause;
      if (errorCode(cause) === 'BAD_STATUS' || attempt > source.maxRetries || source.signal.aborted) {
        const what = `file ${wanted.fileId} version ${wanted.version} from ${source.url}`;
        const attempts = attempt === 1 ? '1 attempt' : `${attempt} attempts`;
        const message = `Could not download ${what} in ${attempts}: ${describeCause(cause, source)}`;
        throw new StrideError('DOWNLOAD_FAILED', message.replace(/\.?$/, '.'), { cause });
      }
      await pause(source.retryDelayMs, source.signal);
    }
  }
}

async function fetchOnce(source: DownloadSource, path: string, file: string): Promise<Download> {
  const { client, url, signal, readTimeoutMs } = source;
  const { statusCode, headers, body } = await client.open({ method: 'GET', peer: url, path, signal }, readTimeoutMs);
  if (statusCode !== 200) {
    void body.dump();
    throw new StrideError('BAD_STATUS', `the grid answered HTTP ${statusCode}`);
  }
  const sha256 = await saveStream(body, file);
  const servedAs = parseDisposition(String(headers['content-disposition'] ?? ''));
  // An answer that names no file is some other server's page, which the zip check then says.
  const isArchive = servedAs.isDirectory || !servedAs.name || /zip$/i.test(servedAs.name);
  if (isArchive) await checkZip(file);
  return { ...servedAs, sha256, isArchive };
}

function describeCause(cause: unknown, { readTimeoutMs }: DownloadSource): string {
  const wasSilent = ['UND_ERR_HEADERS_TIMEOUT', 'UND_ERR_BODY_TIMEOUT'].includes(errorCode(cause) ?? '');
  return wasSilent ? `no data came for ${readTimeoutMs} ms (gridReadTimeout)` : describeError(cause);
}

function encodeSegment(id: string): string {
  // Servers and proxies resolve these two as path steps, however they are encoded.
  if (id === '.' || id === '..') throw new InputError('BAD_FILE_ID', `'${id}' cannot be a file id or version.`);
  return encodeURIComponent(id);
}
