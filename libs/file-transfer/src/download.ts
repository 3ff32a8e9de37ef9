import { createWriteStream } from 'node:fs';
import { pipeline } from 'node:stream/promises';
import type { FileVersion } from '@stride/protocol';
import type { PeerClient } from '@stride/service';
import type { ServedAs } from './content-disposition.ts';
import { IncomingFile, withRetries } from './incoming-file.ts';
import type { DownloadSource } from './incoming-file.ts';
import { checkZip } from './unzip.ts';

export interface Download extends ServedAs {
  sha256: string;
  isArchive: boolean;
}

/** Downloads one version of a file to disk. */
export function download(source: DownloadSource, wanted: FileVersion, file: string): Promise<Download> {
  return withRetries(source, wanted, async () => {
    const incoming = new IncomingFile(source, wanted);
    const { name, isDirectory } = await incoming.connect();
    await pipeline(incoming, createWriteStream(file)).finally(() => incoming.close());
    // An answer that names no file is some other server's page, which the zip check then says.
    const isArchive = isDirectory || !name || /zip$/i.test(name);
    if (isArchive) await checkZip(file);
    return { name, isDirectory, sha256: incoming.sha256 ?? '', isArchive };
  });
}

/** The source that the settings of an agent or proxy describe. */
export function downloadSource(
  url: string,
  settings: { gridReadTimeout: number; gridMaxRetries: number; gridRetryDelayMs: number },
  client: PeerClient,
  signal: AbortSignal,
): DownloadSource {
  const { gridReadTimeout: readTimeoutMs, gridMaxRetries: maxRetries, gridRetryDelayMs: retryDelayMs } = settings;
  return { client, url, signal, readTimeoutMs, maxRetries, retryDelayMs };
}
