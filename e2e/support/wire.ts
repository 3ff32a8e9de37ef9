import { once } from 'node:events';
import net from 'node:net';
import { setTimeout as sleep } from 'node:timers/promises';
import { onTestFinished } from 'vitest';

/** A TCP relay to a URL's port, as a network that a test can cut, mute, slow down or point elsewhere. */
export async function startWire(url) {
  const sockets = new Set();
  const wire = {
    target: url,
    /** New connections are dropped. */
    isDown: false,
    /** Bytes are lost without a sign. */
    isMute: false,
    bytesPerSecond: Infinity,
    /** Each connection is cut once this much has come back on it. */
    cutAfterBytes: Infinity,
    bytesBack: 0,
    cut: () => sockets.forEach((socket) => socket.destroy()),
  };
  const server = net.createServer({ noDelay: true }, (client) => {
    if (wire.isDown) return client.destroy();
    const upstream = net.connect({ port: Number(new URL(wire.target).port), host: '127.0.0.1', noDelay: true });
    let [bytesBack, hasLost] = [0, false];
    const carry = async (from, to) => {
      sockets.add(from.on('error', () => {}));
      for await (const chunk of from) {
        if ((hasLost ||= wire.isMute)) continue;
        if (from === upstream) [bytesBack, wire.bytesBack] = [bytesBack + chunk.length, wire.bytesBack + chunk.length];
        if (bytesBack > wire.cutAfterBytes) throw new Error('cut');
        await new Promise((resolve) => to.write(chunk, resolve));
        if (wire.bytesPerSecond < Infinity) await sleep((1000 * chunk.length) / wire.bytesPerSecond);
      }
    };
    for (const [from, to] of [
      [client, upstream],
      [upstream, client],
    ])
      carry(from, to).then(
        () => hasLost || to.end(),
        () => hasLost || to.destroy(),
      );
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => wire.cut() ?? void server.close());
  return Object.assign(wire, { url: `http://127.0.0.1:${server.address().port}` });
}
