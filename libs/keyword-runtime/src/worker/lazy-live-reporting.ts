import type { LiveReporting } from '../api.ts';
import type * as Live from '../live/main.ts';

/** Keeps the live reporting code, a bundle of its own beside the worker, out of workers that do not use it. */
export class LazyLiveReporting implements LiveReporting {
  readonly #properties: Record<string, unknown>;
  readonly #warn: (message: string) => void;
  #live: Live.LiveCall | undefined;

  constructor(properties: Record<string, unknown>, warn: (message: string) => void) {
    this.#properties = properties;
    this.#warn = warn;
  }

  get measures() {
    return this.#load().measures;
  }

  get metrics() {
    return this.#load().metrics;
  }

  get fileUploads() {
    return this.#load().fileUploads;
  }

  get wasUsed(): boolean {
    return this.#live !== undefined;
  }

  async close(): Promise<void> {
    await this.#live?.close();
  }

  #load(): Live.LiveCall {
    if (this.#live) return this.#live;
    const { LiveCall }: typeof Live = require(`${__dirname}/live.cjs`);
    return (this.#live = new LiveCall(this.#properties, this.#warn));
  }
}
