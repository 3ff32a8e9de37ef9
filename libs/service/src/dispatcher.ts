// oxlint-disable-next-line typescript/triple-slash-reference -- ambient declarations cannot be imported
/// <reference path="./undici-parts.d.ts" />
import { setFlagsFromString } from 'node:v8';
// The package's entry also loads fetch, WebSocket and mocks, which doubles the time to start.
import request from 'undici/lib/api/api-request.js';
import Agent from 'undici/lib/dispatcher/agent.js';

/** An undici `Agent` with `dispatch` and `request`, and nothing more. */
export function createDispatcher(options: Agent.Options): Agent {
  // V8 would optimise undici's WebAssembly parser after its first answers, at a fifth of the processor time of a
  // short run. With this budget, it waits until there is traffic enough to pay for that.
  setFlagsFromString('--wasm-tiering-budget=2000000000');
  return Object.assign(new Agent(options), { request });
}
