import fs from 'node:fs';
import { expect, onTestFinished, test } from 'vitest';
import { makeTemporaryDirectory, writeFiles } from '../support/files.ts';
import { auditCalls } from './audit.ts';

test("the soak's audit finds each kind of fault", () => {
  const answered = (id, output) => `${JSON.stringify({ status: 'PASSED', input: { id }, output })}\n`;
  const root = writeFiles(makeTemporaryDirectory(), {
    ledger: ['e a s1 t', 'e b s2 t', 'e c s1 t', 'e c s1 t'].join('\n'),
    'executions/e/run.json': '{"planName":"Calls"}',
    'executions/e/result.json': '{"report":{"status":"PASSED"}}',
    'executions/e/calls.jsonl': answered('a', { execution: 'e', id: 'a' }) + answered('b', { execution: 'e', id: 'c' }),
    'executions/hung/run.json': '{"planName":"Calls"}',
  });
  onTestFinished(() => fs.rmSync(root, { recursive: true }));
  expect(auditCalls(`${root}/ledger`, root)).toMatchObject({
    twice: ['e c s1 t'],
    doubleGrants: ['e c s1 t'],
    misdelivered: [expect.stringContaining('e b got')],
    unanswered: ['e passed with 2 answers', 'hung has no result'],
  });
});
