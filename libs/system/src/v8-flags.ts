import { setFlagsFromString } from 'node:v8';

let isKept = false;

/** Bytecode that is stored after a flag has changed would be refused at the next start. */
export function keepV8Flags(): void {
  isKept = true;
}

/**
 * V8 would optimise undici's WebAssembly parser after its first answers, at a third of the processor time of a short
 * run. This makes it wait for traffic enough to pay for that. Node's own modules load more slowly after any change of
 * a flag, so call it late.
 */
export function deferWasmOptimizing(): void {
  if (!isKept) setFlagsFromString('--wasm-tiering-budget=2000000000');
}
