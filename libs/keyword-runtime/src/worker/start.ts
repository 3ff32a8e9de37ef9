// What a worker process runs first. It starts `main.ts` from bytecode that the build has stored, since compiling it
// would be a twentieth of a short session. Under another version of V8, V8 itself compiles the text instead.
import { readFileSync } from 'node:fs';
import { Script } from 'node:vm';

const script = new Script(readFileSync(`${__dirname}/worker-main.js`, 'utf8'), {
  filename: 'stride:worker',
  cachedData: readFileSync(`${__dirname}/worker-main.bytecode`),
});
script.runInThisContext()(require, __dirname, (url: string) => import(url));
