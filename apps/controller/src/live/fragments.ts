const [FINAL, CONTINUATION, TEXT, BINARY] = [0x80, 0, 1, 2];

/**
 * An upload is one WebSocket message, sent in fragments as its file grows, and `ws` hands over only whole messages.
 * This returns a listener that, put before that of `ws`, marks each binary fragment as a message of its own.
 */
export function splitBinaryMessages(): (chunk: Buffer) => void {
  let header: number[] = [];
  let payloadLeft = 0;
  let isInBinary = false;
  return (chunk) => {
    for (let at = 0; at < chunk.length;) {
      if (payloadLeft > 0) {
        const skipped = Math.min(payloadLeft, chunk.length - at);
        at += skipped;
        payloadLeft -= skipped;
        continue;
      }
      const byte = chunk.readUInt8(at);
      if (header.length === 0) {
        const opcode = byte & 0x0f;
        if (opcode === TEXT || opcode === BINARY) isInBinary = opcode === BINARY;
        if (isInBinary && (opcode === BINARY || opcode === CONTINUATION)) chunk[at] = (byte & 0x70) | FINAL | BINARY;
      }
      header.push(byte);
      at++;
      const length = payloadLength(header);
      if (length !== undefined) [payloadLeft, header] = [length, []];
    }
  };
}

/** With the mask that comes before it. Undefined until the header has all its length bytes. */
function payloadLength([, second, ...extra]: number[]): number | undefined {
  if (second === undefined) return undefined;
  const short = second & 0x7f;
  if (extra.length < (short === 126 ? 2 : short === 127 ? 8 : 0)) return undefined;
  return (short < 126 ? short : extra.reduce((sum, byte) => sum * 256 + byte)) + (second & 0x80 ? 4 : 0);
}
