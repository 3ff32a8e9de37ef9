// Gives the compose grid its secrets at its first start. Agents run users' code, so they see only the grid's.
import { randomBytes } from 'node:crypto';
import fs from 'node:fs';

function keep(file, content = randomBytes(32).toString('hex')) {
  if (!fs.existsSync(file)) {
    fs.writeFileSync(`${file}.tmp`, content, { mode: 0o444, flush: true });
    fs.renameSync(`${file}.tmp`, file);
  }
  return fs.readFileSync(file, 'utf8');
}

keep('/secrets/grid/key');
keep('/secrets/control/api-key');
const password = keep('/secrets/control/redis-password');
keep('/secrets/control/redis-url', `redis://:${password}@redis`);
keep('/secrets/control/redis.conf', `requirepass ${password}\nsave ""\n`);
