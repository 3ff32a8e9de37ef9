// The entry of a worker process. It loads no user code until it is given a project and a call.
import { Socket } from 'node:net';
import { frameReader, gatherFrames, textOf, writeFrame } from '../frames.ts';
import type { Frame } from '../frames.ts';
import { CHANNEL_FD, FRAME } from '../messages.ts';
import type { AbortMessage, CallMessage, CloseMessage, CutOffMessage, WorkerSetup } from '../messages.ts';
import { printInOrder } from './print-in-order.ts';
import { Runtime } from './runtime.ts';

// Keywords may replace these, as test doubles do.
const exit = process.exit.bind(process);
const kill = process.kill.bind(process);

const channel = new Socket({ fd: CHANNEL_FD, readable: true, writable: true });
let runtime: Runtime | undefined;

channel.on('data', frameReader(receive));
channel.on('error', () => {});
// The agent is gone, so nobody else will end this process group.
channel.on('close', () => kill(process.platform === 'win32' ? process.pid : -process.pid, 'SIGKILL'));
writeFrame(channel, FRAME.ready, 0);

printInOrder();
process.setSourceMapsEnabled(true);

function receive({ type, id, body }: Frame): void {
  const text = textOf(body);
  if (type === FRAME.open) {
    const setup: WorkerSetup = JSON.parse(text);
    process.chdir(setup.workingDirectory);
    process.env.PWD = setup.workingDirectory;
    runtime = new Runtime(setup, {
      warn: (message) => writeFrame(channel, FRAME.warning, 0, message),
      shutDown: () => writeFrame(channel, FRAME.shutdownAgent, 0),
    });
  } else if (type === FRAME.call) {
    const call: CallMessage = JSON.parse(text);
    void runtime?.call(id, call).then(({ failed, parts }) => {
      if (runtime?.isBusy) gatherFrames(channel);
      writeFrame(channel, failed ? FRAME.failed : FRAME.passed, id, parts);
    });
  } else if (type === FRAME.abort) {
    const abort: AbortMessage = JSON.parse(text);
    runtime?.abort(abort);
    writeFrame(channel, FRAME.done, id);
  } else if (type === FRAME.cutOff) {
    const cutOff: CutOffMessage = JSON.parse(text);
    void runtime?.cutOff(cutOff).then((reply) => {
      writeFrame(channel, reply ? FRAME.failed : FRAME.done, id, reply?.parts);
    });
  } else if (type === FRAME.close) {
    const close: CloseMessage = JSON.parse(text);
    void runtime?.close(close).then((errors) => {
      writeFrame(channel, FRAME.done, id, errors.join('\n'));
      if (close.exit) channel.write('', () => exit(0));
    });
  }
}
