import { setMaxListeners } from 'node:events';
import type { Terminal } from '@stride/reports';
import { onStopSignal } from '@stride/system';
import { EXIT } from './exit-codes.ts';

/** The three steps of Ctrl-C: start nothing new, stop the running keywords, quit. */
export class Interruption {
  /** Called on the second Ctrl-C. */
  onInsist: (() => void) | undefined;
  readonly #controller = new AbortController();

  constructor(terminal: Terminal) {
    // Every waiting user of a thread group listens.
    setMaxListeners(0, this.signal);
    onStopSignal((count) => {
      if (count === 1) {
        terminal.note(
          "Interrupted: waiting for running keywords, then running 'after' blocks. Press Ctrl-C again to stop the keywords.",
        );
        this.#controller.abort();
      } else if (count === 2) {
        terminal.note('Stopping the running keywords. Press Ctrl-C again to quit at once.');
        this.onInsist?.();
      } else {
        // The agent sees its input close, and ends its workers.
        terminal.note('Quitting.');
        process.exit(EXIT.interrupted);
      }
    });
  }

  get signal(): AbortSignal {
    return this.#controller.signal;
  }
}
