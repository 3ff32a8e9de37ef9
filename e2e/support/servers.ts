import { createHash } from 'node:crypto';
import { once } from 'node:events';
import http from 'node:http';
import { buffer } from 'node:stream/consumers';
import { gzipSync } from 'node:zlib';
import { toBytes } from './files.ts';

/** Serves on loopback. `handle` gets the request with its whole body. */
export async function serve(handle, port = 0) {
  const server = http.createServer(async (request, response) =>
    handle(request, response, await buffer(request).catch(() => '')),
  );
  await once(server.listen(port, '127.0.0.1'), 'listening');
  const close = () => new Promise((resolve) => server.close(resolve).closeAllConnections());
  return { server, port: server.address().port, url: `http://127.0.0.1:${server.address().port}`, close };
}

export async function freePort() {
  const { port, close } = await serve(() => {});
  await close();
  return port;
}

/** An npm registry. `packages` maps `name@version` to the package's files. */
export async function startRegistry(packages) {
  const versions = Object.entries(packages).map(([id, files]) => {
    const [, name, version] = /^(.+)@(.+)$/.exec(id);
    const manifest = { name, version, ...files['package.json'] };
    const tarball = tar({ ...files, 'package.json': manifest });
    return {
      manifest,
      tarball,
      path: `/${name}/-/${version}.tgz`,
      integrity: `sha512-${createHash('sha512').update(tarball).digest('base64')}`,
    };
  });
  const registry = await serve((request, response) => {
    const url = decodeURIComponent(request.url);
    const download = versions.find(({ path }) => path === url);
    if (download) return response.end(download.tarball);
    const listed = versions.filter(({ manifest }) => `/${manifest.name}` === url);
    if (listed.length === 0) return response.writeHead(404).end('{}');
    const entries = listed.map(({ manifest, path, integrity }) => [
      manifest.version,
      { ...manifest, dist: { tarball: registry.url + path, integrity } },
    ]);
    const body = {
      name: url.slice(1),
      'dist-tags': { latest: entries.at(-1)[0] },
      versions: Object.fromEntries(entries),
    };
    return response.setHeader('content-type', 'application/json').end(JSON.stringify(body));
  });
  const lockEntry = (id) => {
    const { manifest, path, integrity } = versions.find((one) => `${one.manifest.name}@${one.manifest.version}` === id);
    return { version: manifest.version, resolved: registry.url + path, integrity };
  };
  return { ...registry, lockEntry, npmrc: `registry=${registry.url}/\nfetch-retries=0\n` };
}

function tar(files) {
  const blocks = Object.entries(files).flatMap(([name, content]) => {
    const data = toBytes(content);
    const header = Buffer.alloc(512);
    header.write(`package/${name}`);
    header.write(
      `0000755\0${'0000000\0'.repeat(2)}${data.length.toString(8).padStart(11, '0')}\0${'0'.repeat(11)}\0${' '.repeat(8)}0`,
      100,
    );
    header.write(
      `${header
        .reduce((sum, byte) => sum + byte)
        .toString(8)
        .padStart(6, '0')}\0`,
      148,
    );
    return [header, data, Buffer.alloc(-data.length & 511)];
  });
  return gzipSync(Buffer.concat([...blocks, Buffer.alloc(1024)]));
}
