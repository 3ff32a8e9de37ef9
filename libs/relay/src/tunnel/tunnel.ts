import { after, every } from '@stride/system';
import type { WebSocket } from 'ws';
import { Channel, MOST_BYTES_IN_FRAME } from './channel.ts';

/** The version of the frames is part of the path. */
export const TUNNEL_PATH = '/grid/tunnel/v1';

/** A frame is its type, its channel, how many frames its sender has received, and its content. */
const HEAD_BYTES = 1 + 6 + 6;
const [ALIVE, OPEN, DATA, CREDIT, CLOSE] = [0, 1, 2, 3, 4];
export const SOCKET_OPTIONS = { maxPayload: HEAD_BYTES + MOST_BYTES_IN_FRAME, perMessageDeflate: false };

const ALIVE_EVERY_MS = 1_000;
/** A cut network gives no other sign. Taking a busy peer for lost costs only a new connection. */
const SILENT_BEATS = 5;
const NORMAL_CLOSURE = 1000;

export interface TunnelOptions {
  /** How long it waits for a new socket. */
  graceMs: number;
  onChannel?: (channel: Channel) => void;
  onDetached?: () => void;
  onEnded: () => void;
}

/**
 * Many connections over one WebSocket, which can be replaced. Each side keeps what it has sent until the other has
 * counted it, and sends the rest again on a new socket. So every byte arrives once and in order, or its channel fails.
 */
export class Tunnel {
  readonly #options: TunnelOptions;
  readonly #channels = new Map<number, Channel>();
  readonly #unconfirmed: Buffer[] = [];
  #confirmed = 0;
  #received = 0;
  #lastChannel = 0;
  #socket: WebSocket | undefined;
  /** Whether the socket has brought the other side's count, without which nothing may be sent on it. */
  #isInStep = false;
  #stopTimer = () => {};
  #hasEnded = false;

  constructor(options: TunnelOptions) {
    this.#options = options;
  }

  get isAttached(): boolean {
    return this.#socket !== undefined;
  }

  /** Goes on over an open socket, in place of any earlier one. */
  attach(socket: WebSocket): void {
    this.#dropSocket();
    this.#socket = socket;
    let silentBeats = 0;
    const sayAlive = () => socket.send(this.#frame(ALIVE, 0));
    this.#stopTimer = every(ALIVE_EVERY_MS, () => (++silentBeats > SILENT_BEATS ? socket.terminate() : sayAlive()));
    socket.on('message', (frame: Buffer) => {
      silentBeats = 0;
      if (this.#socket === socket) this.#onFrame(frame);
    });
    socket.on('error', () => {});
    socket.on('close', (code) => this.#socket === socket && this.#onSocketClosed(code));
    sayAlive();
  }

  openChannel(): Channel {
    this.#send(OPEN, ++this.#lastChannel);
    return this.#addChannel(this.#lastChannel);
  }

  /** Tells the other side that this one is gone for good. Resolves when all that was sent before has arrived. */
  async close(): Promise<void> {
    const socket = this.#socket;
    const closed = socket && new Promise((resolve) => socket.once('close', resolve).close(NORMAL_CLOSURE));
    await closed;
    this.end('it was closed');
  }

  /** Fails every channel. */
  end(reason: string): void {
    if (this.#hasEnded) return;
    this.#hasEnded = true;
    this.#dropSocket();
    for (const channel of this.#channels.values()) channel.destroy(new Error(`the agent's tunnel ended: ${reason}`));
    this.#options.onEnded();
  }

  #onSocketClosed(code: number): void {
    if (code === NORMAL_CLOSURE) {
      // Its last answers may still be waiting to be read.
      for (const channel of this.#channels.values()) channel.onClose();
      this.#channels.clear();
      return this.end('it was closed');
    }
    const { graceMs, onDetached } = this.#options;
    this.#dropSocket();
    this.#stopTimer = after(graceMs, () => this.end(`it was cut, and not restored within ${graceMs} ms`));
    onDetached?.();
  }

  #dropSocket(): void {
    this.#stopTimer();
    this.#socket?.terminate();
    this.#socket = undefined;
    this.#isInStep = false;
  }

  #onFrame(frame: Buffer): void {
    const confirmed = frame.length >= HEAD_BYTES ? frame.readUIntBE(7, 6) : Infinity;
    if (confirmed > this.#confirmed + this.#unconfirmed.length) return this.end('the other side broke its protocol');
    // A frame that is sent again carries the count of its first time.
    if (confirmed > this.#confirmed) this.#confirmed += this.#unconfirmed.splice(0, confirmed - this.#confirmed).length;
    if (!this.#isInStep) for (const again of this.#unconfirmed) this.#socket?.send(again);
    this.#isInStep = true;

    const [type, id] = [frame[0], frame.readUIntBE(1, 6)];
    if (type === ALIVE) return;
    this.#received++;
    const channel = this.#channels.get(id);
    if (type === DATA) channel?.onData(frame.subarray(HEAD_BYTES));
    else if (type === CREDIT && frame.length === HEAD_BYTES + 4) channel?.onCredit(frame.readUInt32BE(HEAD_BYTES));
    else if (type === CLOSE) channel?.onClose();
    else if (type === OPEN && this.#options.onChannel) this.#options.onChannel(this.#addChannel(id));
    else this.end('the other side broke its protocol');
  }

  #addChannel(id: number): Channel {
    const channel = new Channel({
      sendData: (bytes) => this.#send(DATA, id, bytes),
      sendCredit: (count) => {
        const content = Buffer.allocUnsafe(4);
        content.writeUInt32BE(count);
        this.#send(CREDIT, id, content);
      },
      sendClose: () => this.#send(CLOSE, id),
    });
    this.#channels.set(id, channel);
    return channel.once('close', () => this.#channels.delete(id));
  }

  #send(type: number, id: number, content?: Buffer): void {
    if (this.#hasEnded) return;
    const frame = this.#frame(type, id, content);
    this.#unconfirmed.push(frame);
    if (this.#isInStep) this.#socket?.send(frame);
  }

  #frame(type: number, id: number, content?: Buffer): Buffer {
    const frame = Buffer.allocUnsafe(HEAD_BYTES + (content?.length ?? 0));
    frame[0] = type;
    frame.writeUIntBE(id, 1, 6);
    frame.writeUIntBE(this.#received, 7, 6);
    content?.copy(frame, HEAD_BYTES);
    return frame;
  }
}
