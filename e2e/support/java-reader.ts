import { expect } from 'vitest';

/** Fails on whatever a Step controller would reject in a reply: an unknown field, a wrong type or a wrong enum. */
export function expectJavaAccepts(reply) {
  expectOnly(reply, ['payload', 'attachments', 'agentError']);
  const {
    payload,
    error,
    attachments,
    measures = [],
  } = expectOnly(reply.payload, ['payload', 'error', 'attachments', 'measures', 'metrics']);
  expect(payload?.constructor).toBe(Object);
  if (error) {
    expectOnly(error, ['type', 'msg', 'code', 'root', 'layer']);
    expect(error).toMatchObject({ msg: expect.any(String), type: expect.stringMatching(/^(TECHNICAL|BUSINESS)$/) });
  }
  for (const attachment of [...attachments, ...reply.attachments]) {
    expectOnly(attachment, ['name', 'mimeType', 'description', 'hexContent', 'isDirectory']);
    expect(Buffer.from(attachment.hexContent, 'base64').toString('base64') === attachment.hexContent).toBe(true);
  }
  for (const measure of measures) {
    expectOnly(measure, ['name', 'begin', 'duration', 'status', 'data']);
    expect(measure).toMatchObject({
      duration: expect.any(Number),
      status: expect.stringMatching(/^(PASSED|FAILED|TECHNICAL_ERROR)$/),
    });
  }
}

function expectOnly(object, fields) {
  expect(Object.keys(object).filter((key) => !fields.includes(key))).toEqual([]);
  return object;
}
