import fc from 'fast-check';
import { expect, test } from 'vitest';
import { frameReader, textOf, writeFrame } from '../src/frames.ts';
import { withAttachments } from '../src/host/reply.ts';
import { serializeReply } from '../src/worker/serialize-reply.ts';

function cut(bytes, sizes) {
  const chunks = [];
  for (let at = 0; at < bytes.length; at += chunks.at(-1).length)
    chunks.push(bytes.subarray(at, at + sizes[chunks.length % sizes.length]));
  return chunks;
}

const sizes = fc.array(fc.integer({ min: 1, max: 40 }), { minLength: 1 });

test('frames arrive whole however the stream is cut', () => {
  const frame = fc.record({ type: fc.nat(255), id: fc.nat(), parts: fc.array(fc.string({ unit: 'grapheme' })) });
  fc.assert(
    fc.property(fc.array(frame), sizes, (frames, chunkSizes) => {
      const [written, received] = [[], []];
      for (const { type, id, parts } of frames)
        writeFrame({ write: (part) => written.push(Buffer.from(part)) }, type, id, parts);
      cut(Buffer.concat(written), chunkSizes).forEach(
        frameReader(({ type, id, body }) => received.push([type, id, textOf(body)])),
      );
      expect(received).toEqual(frames.map(({ type, id, parts }) => [type, id, parts.join('')]));
    }),
    { seed: 1 },
  );
});

test('any output, cut anywhere, stays the same JSON when logs are added to its bytes', () => {
  const attachments = fc.array(fc.record({ name: fc.string(), hexContent: fc.base64String() }), { maxLength: 3 });
  fc.assert(
    fc.property(
      fc.dictionary(fc.string(), fc.jsonValue(), { noNullPrototype: true }),
      attachments,
      attachments,
      sizes,
      (payload, own, added, chunkSizes) => {
        const { parts } = serializeReply({ payload, attachments: own, measures: [], warnings: [] }, Infinity);
        const reply = withAttachments(cut(Buffer.concat(parts.map((part) => Buffer.from(part))), chunkSizes), added);
        const expected = { attachments: [], payload: { payload, attachments: [...own, ...added] } };
        expect(JSON.parse(textOf(reply))).toEqual(JSON.parse(JSON.stringify(expected)));
      },
    ),
    { seed: 1 },
  );
});
