import { stripVTControlCharacters } from 'node:util';
import colors from 'picocolors';

export type Colors = ReturnType<typeof colors.createColors>;

interface Stream {
  write(text: string): unknown;
  isTTY?: boolean;
  columns?: number;
}

const CLEAR_LINE = '\r\x1b[2K';

/** The command's output: results on standard output, notices on standard error, and on a TTY a live last line. */
export class Terminal {
  readonly colors: Colors;
  /** Whether a line can be redrawn. */
  readonly isLive: boolean;
  readonly #noticeColors: Colors;
  readonly #out: Stream;
  readonly #err: Stream;
  readonly #warned = new Set<string>();
  #hasStatus = false;

  constructor(out: Stream, err: Stream, env: NodeJS.ProcessEnv) {
    const isCapable = ({ isTTY }: Stream) => Boolean(isTTY) && env.TERM !== 'dumb';
    const isOn = (value: string | undefined) => Boolean(value) && value !== '0' && value !== 'false';
    const colorsFor = (stream: Stream) =>
      colors.createColors(!env.NO_COLOR && (isOn(env.FORCE_COLOR) || isCapable(stream)));
    this.#out = out;
    this.#err = err;
    this.colors = colorsFor(out);
    this.#noticeColors = colorsFor(err);
    this.isLive = isCapable(out) && !isOn(env.CI);
  }

  print(...lines: string[]): void {
    this.#write(this.#out, lines.join('\n'));
  }

  note(message: string): void {
    this.#write(this.#err, this.#noticeColors.dim(plain(message)));
  }

  /** A warning that repeats is shown once. */
  warn(message: string): void {
    if (this.#warned.has(message) || this.#warned.size >= MAX_WARNINGS) return;
    this.#warned.add(message);
    const last = this.#warned.size === MAX_WARNINGS ? '\nFurther warnings are not shown.' : '';
    this.#write(this.#err, `${this.#noticeColors.yellow('Warning:')} ${plain(message)}${last}`);
  }

  error(message: string): void {
    this.#write(this.#err, `${this.#noticeColors.red('Error:')} ${plain(message)}`);
  }

  /** Redraws the last line of a live terminal. Whatever is written next replaces it. */
  status(text: string): void {
    if (!this.isLive) return;
    // With wrapping off, a line too wide for the window cannot leave a trail behind.
    this.#out.write(`${CLEAR_LINE}\x1b[?7l${this.colors.dim(oneLine(text, (this.#out.columns || 80) - 1))}\x1b[?7h`);
    this.#hasStatus = true;
  }

  #write(stream: Stream, text: string): void {
    if (this.#hasStatus) this.#out.write(CLEAR_LINE);
    this.#hasStatus = false;
    stream.write(`${text}\n`);
  }
}

const MAX_WARNINGS = 100;

/** Keeps users' text from moving the cursor or restyling the terminal. */
export function plain(text: string): string {
  // With a bell in it, the text between a colour code and the bell would be taken for one long sequence.
  return stripVTControlCharacters(text.replaceAll('\x07', ''))
    .replace(/\r\n?/g, '\n')
    .replace(/(?![\n\t])\p{Cc}/gu, '');
}

export function oneLine(text: string, maxLength = 200): string {
  const line = plain(text.slice(0, 4 * maxLength)).replace(/[\n\t]+/g, ' ');
  return line.length > maxLength ? `${line.slice(0, maxLength - 1)}…` : line;
}
