import { createHash } from 'node:crypto';
import { Fault, refusal } from '../errors.ts';
import { checkCount, checkLength, spend } from '../limits.ts';
import { instance, Methods, optional, parameter, text } from '../values/methods.ts';
import { toText } from '../values/text.ts';
import { HostObject } from '../values/value.ts';
import type { Value } from '../values/value.ts';
import { JavaClass, JavaObject } from './java-class.ts';

export class Bytes extends HostObject {
  readonly typeName = 'byte[]';
  readonly buffer: Buffer;

  constructor(buffer: Buffer) {
    super();
    checkLength(buffer.length);
    spend(buffer.length);
    this.buffer = buffer;
  }

  override call(name: string, args: Value[]): Value | undefined {
    return BYTES_METHODS.call(this.buffer, name, args);
  }

  override contents(): Value[] {
    checkCount(this.buffer.length);
    return [...new Int8Array(this.buffer)];
  }

  override toString(): string {
    return toText(this.contents());
  }
}

export const bytes = instance(Bytes);

export const charset = optional(
  parameter((name): BufferEncoding | undefined => {
    if (typeof name !== 'string') return undefined;
    if (/^utf-?8$/i.test(name)) return 'utf8';
    if (/^iso-8859-1$/i.test(name)) return 'latin1';
    throw refusal(`The character set '${name}' is not supported. Use UTF-8 or ISO-8859-1.`);
  }),
);

const encode = (subject: string, encoding: BufferEncoding = 'utf8') =>
  Buffer.from(encoding === 'latin1' ? subject.replace(/[^\0-\xff]/gu, '?') : subject, encoding);

function hash(algorithm: string, data: Buffer): Buffer {
  if (!/^(MD5|SHA-?(1|224|256|384|512))$/i.test(algorithm))
    throw refusal(`The digest '${algorithm}' is not supported.`);
  return createHash(algorithm.replace('-', '')).update(data).digest();
}

function decodeBase64(encoded: string): Bytes {
  if (!/^[\w+/\s-]*(?:=\s*){0,2}$/.test(encoded)) throw new Fault('The text is not Base64.');
  return new Bytes(Buffer.from(encoded, 'base64'));
}

const BYTES_METHODS = new Methods<Buffer>((define) => {
  define('encodeBase64', [], (buffer) => buffer.toString('base64'));
  define('encodeBase64Url', [], (buffer) => buffer.toString('base64url'));
  define('encodeHex', [], (buffer) => buffer.toString('hex'));
  define('md5', [], (buffer) => hash('MD5', buffer).toString('hex'));
  define('sha256', [], (buffer) => hash('SHA-256', buffer).toString('hex'));
});

export const STRING_ENCODING_METHODS = new Methods<string>((define) => {
  define('getBytes', [charset], (subject, encoding) => new Bytes(encode(subject, encoding)));
  define('decodeBase64 decodeBase64Url', [], decodeBase64);
  define('md5', [], (subject) => hash('MD5', encode(subject)).toString('hex'));
  define('sha256', [], (subject) => hash('SHA-256', encode(subject)).toString('hex'));
  define('digest', [text], (subject, algorithm) => hash(algorithm, encode(subject)).toString('hex'));
});

const ENCODER = new Methods<{ isUrl: boolean; pads: boolean }>((define) => {
  define('withoutPadding', [], ({ isUrl }): Value => new JavaObject('Base64.Encoder', ENCODER, { isUrl, pads: false }));
  define('encodeToString', [bytes], ({ isUrl, pads }, { buffer }) => {
    const encoded = buffer.toString(isUrl ? 'base64url' : 'base64').replaceAll('=', '');
    return pads ? encoded.padEnd(Math.ceil(encoded.length / 4) * 4, '=') : encoded;
  });
});
const DECODER = new Methods<null>((define) => define('decode', [text], (_, encoded) => decodeBase64(encoded)));
const DIGEST = new Methods<string>((define) =>
  define('digest', [bytes], (algorithm, { buffer }) => new Bytes(hash(algorithm, buffer))),
);

export function encodingClasses(): JavaClass[] {
  return [
    new JavaClass('java.nio.charset.StandardCharsets', () => {}, { UTF_8: 'UTF-8', ISO_8859_1: 'ISO-8859-1' }),
    new JavaClass('java.security.MessageDigest', (define) =>
      define('getInstance', [text], (_, name) => new JavaObject('MessageDigest', DIGEST, name)),
    ),
    new JavaClass('java.util.Base64', (define) => {
      define('getEncoder', [], () => new JavaObject('Base64.Encoder', ENCODER, { isUrl: false, pads: true }));
      define('getUrlEncoder', [], () => new JavaObject('Base64.Encoder', ENCODER, { isUrl: true, pads: true }));
      define('getDecoder getUrlDecoder', [], () => new JavaObject('Base64.Decoder', DECODER, null));
    }),
    new JavaClass('java.net.URLEncoder', (define) =>
      define('encode', [text, charset], (_, subject, encoding) => {
        checkLength(subject.length * 3);
        const escape = (run: string) => encode(run, encoding).toString('hex').toUpperCase().replace(/../g, '%$&');
        return subject.replace(/[^\w.* -]+/g, escape).replaceAll(' ', '+');
      }),
    ),
    new JavaClass('java.net.URLDecoder', (define) =>
      define('decode', [text, charset], (_, subject, encoding) => {
        if (/%(?![\da-f]{2})/i.test(subject)) throw new Fault("A '%' must be followed by two hexadecimal digits.");
        const unescape = (run: string) => Buffer.from(run.replaceAll('%', ''), 'hex').toString(encoding);
        return subject.replaceAll('+', ' ').replace(/(?:%..)+/g, unescape);
      }),
    ),
  ];
}
