import { errorCode, InputError } from '@stride/protocol';
import type { Request, Server } from './server.ts';

export async function acceptUploads(server: Server, maxBytes: number): Promise<void> {
  const { default: multipart } = await import('@fastify/multipart');
  // Some clients can give a JSON part its content type only by sending it as a file.
  const isPartAFile = (_field?: string, type?: string, fileName?: string) =>
    type !== 'application/json' && (fileName !== undefined || type === 'application/octet-stream');
  await server.register(multipart, { isPartAFile, limits: { fileSize: maxBytes, parts: 50 } });
}

/**
 * Reads a multipart request, and resolves to its text parts. `onFile` must consume each file's stream.
 * A part with a JSON content type comes back as its text too.
 */
export async function readParts(
  request: Request,
  onFile: (part: { field: string; name: string; content: NodeJS.ReadableStream }) => Promise<unknown>,
): Promise<Record<string, string>> {
  if (!request.isMultipart()) throw new InputError('BAD_MESSAGE', 'The request must be multipart/form-data.');
  const tooLarge = () =>
    new InputError('UPLOAD_TOO_LARGE', 'The upload is too large.', { hint: 'The limit is maxUploadSizeMb.' });
  const fields: Record<string, string> = {};
  try {
    for await (const part of request.parts()) {
      if (part.type === 'field') {
        if (part.valueTruncated)
          throw new InputError('BAD_MESSAGE', `The part '${part.fieldname}' is larger than 1 MB.`);
        fields[part.fieldname] = typeof part.value === 'string' ? part.value : JSON.stringify(part.value);
        continue;
      }
      await onFile({ field: part.fieldname, name: part.filename, content: part.file });
      if (part.file.truncated) throw tooLarge();
    }
  } catch (error) {
    throw errorCode(error) === 'FST_REQ_FILE_TOO_LARGE' ? tooLarge() : error;
  }
  return fields;
}
