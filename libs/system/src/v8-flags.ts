import { setFlagsFromString } from 'node:v8';

let isKept = false;

/** Bytecode that is stored after a flag has changed would be refused at the next start. */
export function keepV8Flags(): void {
  isKept = true;
}

/** For a flag that only saves time. Node's own modules load more slowly afterwards, so call it late. */
export function tuneV8(flag: string): void {
  if (!isKept) setFlagsFromString(flag);
}
