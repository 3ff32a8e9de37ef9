// The least that Node needs to do a proxy's work: `node bare-server.mjs PORT FOLDER AGENT_URL`.
import fs from 'node:fs';
import http from 'node:http';
import path from 'node:path';
import { Pool } from 'undici';

const [port, folder, agentUrl] = process.argv.slice(2);
const agent = new Pool(agentUrl);

function sendFile(request, response) {
  const file = path.join(folder, request.url.split('/')[3]);
  response.writeHead(200, { 'content-length': fs.statSync(file).size });
  fs.createReadStream(file).pipe(response);
}

function relay(request, response) {
  const chunks = [];
  request.on('data', (chunk) => chunks.push(chunk));
  request.on('end', () =>
    agent.dispatch(
      {
        method: 'POST',
        path: request.url,
        headers: { 'content-type': 'application/json' },
        body: Buffer.concat(chunks),
      },
      {
        onRequestStart() {},
        onResponseStart: (_, status, headers) => response.writeHead(status, headers),
        onResponseData: (_, chunk) => response.write(chunk),
        onResponseEnd: () => response.end(),
        onResponseError: () => response.destroy(),
      },
    ),
  );
}

http
  .createServer((request, response) => (request.method === 'GET' ? sendFile : relay)(request, response))
  .listen(port, '127.0.0.1');
