// Stands in for an agent of Step. It takes its configuration as the real ones do, records what it was started with
// and sent, and answers a call with its input. `type` is its `$agenttype`.
const { createHmac, randomUUID } = require('node:crypto');
const fs = require('node:fs');
const http = require('node:http');
const { json } = require('node:stream/consumers');

module.exports = (type) => {
  const args = process.argv.slice(2);
  const confFile = args.at(-1).replace(/^-config=/, '');
  const conf = JSON.parse(fs.readFileSync(confFile, 'utf8'));
  const record = (event) => fs.appendFileSync(process.env.TRACE, `${JSON.stringify({ type, ...event })}\n`);
  const { pid, env } = process;
  const confMode = fs.statSync(confFile).mode & 0o777;
  const hasInput = !fs.fstatSync(0).isCharacterDevice();
  record({ event: 'start', pid, args, conf, confMode, hasInput, cwd: process.cwd(), logLevel: env.LOG_LEVEL });
  console.log(`2030-01-01T00:00:00.000Z ERROR The ${type} stand-in starts.`);
  if (env.STAND_IN_SAYS) console.error(env.STAND_IN_SAYS);
  if (env.STAND_IN === 'exits') process.exit(7);

  const secret = conf.gridSecurity?.jwtSecretKey;
  const claims = [{ alg: 'HS256' }, { exp: Math.floor(Date.now() / 1000) + 3600 }];
  const signed = claims.map((part) => Buffer.from(JSON.stringify(part)).toString('base64url')).join('.');
  const signature = secret && createHmac('sha256', secret).update(signed).digest('base64url');
  const headers = {
    'content-type': 'application/json',
    ...(secret && { authorization: `Bearer ${signed}.${signature}` }),
  };

  /** The files that properties name, each as its served name and its bytes. */
  async function download(properties) {
    const files = {};
    for (const [key, id] of Object.entries(properties)) {
      if (!key.endsWith('.id')) continue;
      const name = key.slice(0, -3);
      const response = await fetch(`${conf.gridHost}/grid/file/${id}/${properties[`${name}.version`]}`, { headers });
      const [, servedAs, kind] = /filename = (.*); type = (.*)/.exec(response.headers.get('content-disposition'));
      files[name] = { id, servedAs, kind, content: Buffer.from(await response.arrayBuffer()).toString('latin1') };
    }
    return files;
  }

  async function answer(call) {
    const { handlerPackage: handler, payload: inner } = call;
    const ofHandler = handler && { 'handlerPackage.id': handler.fileId, 'handlerPackage.version': handler.version };
    const files = await download({ ...ofHandler, ...call.properties, ...inner.properties });
    record({ event: 'call', pid, call, files });
    const { does, reply, ms = 0 } = inner.payload;
    if (does === 'exit') process.exit(3);
    await new Promise((resolve) => setTimeout(resolve, Number(ms)));
    return reply ? JSON.parse(reply) : { payload: { payload: inner.payload } };
  }

  const server = http.createServer(async (request, response) => {
    const action = request.url.split('/').at(-1);
    if (action === 'process') return response.end(JSON.stringify(await answer(await json(request))));
    if (action === 'shutdown' && type !== 'node') {
      record({ event: 'shutdown' });
      return response.writeHead(204).end(() => process.exit(0));
    }
    response.writeHead({ running: 200, reserve: 204, release: 204 }[action] ?? 404).end();
  });
  server.listen(conf.agentPort ?? 0, '127.0.0.1', () => {
    const agentId = randomUUID();
    const agentRef = {
      agentId,
      agentUrl: conf.agentUrl ?? `http://127.0.0.1:${server.address().port}`,
      agentType: type,
    };
    const tokens = Array.from({ length: conf.tokenGroups[0].capacity }, () => ({
      id: randomUUID(),
      agentid: agentId,
      attributes: { $agenttype: type },
    }));
    const body = JSON.stringify({ agentRef, tokens });
    const register = () => fetch(`${conf.gridHost}/grid/register`, { method: 'POST', headers, body }).catch(() => {});
    if (env.STAND_IN === 'is silent') return;
    void register();
    setInterval(register, conf.registrationPeriod);
  });
};
