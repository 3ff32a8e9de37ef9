import type { CallProperties, Envelope, KeywordFile } from '@stride/automation-package';
import type { FileVersion } from '@stride/protocol';

/** An envelope whose files can be downloaded. */
export interface ServedEnvelope {
  handler: string;
  handlerPackage: FileVersion | undefined;
  outer: Record<string, string>;
  inner: Record<string, string>;
}

export type FileOf = (file: KeywordFile) => Promise<FileVersion>;

export async function serveEnvelope(envelope: Envelope, fileOf: FileOf): Promise<ServedEnvelope> {
  return {
    handler: envelope.handler,
    handlerPackage: envelope.handlerPackage && (await fileOf(envelope.handlerPackage)),
    outer: await asText(envelope.outer, fileOf),
    inner: await asText(envelope.inner, fileOf),
  };
}

async function asText(properties: CallProperties, fileOf: FileOf): Promise<Record<string, string>> {
  const texts: Record<string, string> = {};
  for (const [name, value] of Object.entries(properties)) {
    if (typeof value === 'string') texts[name] = value;
    else ({ fileId: texts[`${name}.id`], version: texts[`${name}.version`] } = await fileOf(value));
  }
  return texts;
}
