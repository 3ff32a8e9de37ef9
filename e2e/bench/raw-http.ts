// Two ends of HTTP that do next to no work, so that what stands between them sets the pace.
import assert from 'node:assert/strict';
import { once } from 'node:events';
import net from 'node:net';

const buffer = Buffer.allocUnsafe(2 ** 20);

/** One connection. `ask` resolves when a 200 with at least `minBytes` has been read and dropped. */
export async function connectRaw(port) {
  let answer;
  const onBytes = (count) => {
    if (answer.left === undefined) {
      const head = buffer.toString('latin1', 0, buffer.indexOf('\r\n\r\n') + 4);
      assert.match(head, /^HTTP\/1.1 200/);
      answer.left = head.length + Number(/content-length: (\d+)/i.exec(head)?.[1] ?? Infinity);
    }
    answer.left -= count;
    answer.bytes += count;
    answer.tail = (answer.tail + buffer.toString('latin1', Math.max(0, count - 7), count)).slice(-7);
    if (answer.left === 0 || (answer.left === Infinity && answer.tail === '\r\n0\r\n\r\n'))
      answer.resolve(answer.bytes);
  };
  const socket = net.connect({ port, host: '127.0.0.1', noDelay: true, onread: { buffer, callback: onBytes } });
  await once(socket, 'connect');
  socket.on('close', () => answer?.reject(new Error('The connection was cut.')));
  return {
    close: () => socket.destroy(),
    async ask(path, minBytes, body = '') {
      const json = body && `content-type: application/json\r\ncontent-length: ${body.length}\r\n`;
      socket.write(
        `${body ? 'POST' : 'GET'} ${path} HTTP/1.1\r\nhost: 127.0.0.1:${port}\r\naccept: */*\r\n${json}\r\n${body}`,
      );
      const bytes = await new Promise((resolve, reject) => (answer = { bytes: 0, tail: '', resolve, reject }));
      assert.ok(bytes > minBytes, 'The answer is too short.');
    },
  };
}

/** Answers each JSON request with the same reply. */
export async function serveRaw(reply) {
  const answer = `HTTP/1.1 200 OK\r\ncontent-type: application/json\r\ncontent-length: ${reply.length}\r\n\r\n${reply}`;
  const raw = { answered: 0 };
  const server = net.createServer({ noDelay: true }, (socket) =>
    socket
      .on('error', () => {})
      .on('data', (chunk) => chunk.at(-1) === 0x7d && socket.write(answer, () => raw.answered++)),
  );
  await once(server.listen(0, '127.0.0.1').unref(), 'listening');
  return Object.assign(raw, { url: `http://127.0.0.1:${server.address().port}` });
}
