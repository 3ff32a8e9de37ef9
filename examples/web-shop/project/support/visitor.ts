import { CookieJar } from 'tough-cookie';

/** One customer's connection to the shop. Like a browser, it keeps the cookies it is given. */
export class Visitor {
  readonly #cookies = new CookieJar();

  constructor(private readonly shopUrl: string) {}

  async request<Body>(method: string, path: string, json?: object): Promise<{ status: number; body: Body }> {
    const url = new URL(path, this.shopUrl).href;
    const headers = { cookie: await this.#cookies.getCookieString(url), 'content-type': 'application/json' };
    const response = await fetch(url, { method, headers, body: json && JSON.stringify(json) });
    for (const cookie of response.headers.getSetCookie()) await this.#cookies.setCookie(cookie, url);
    if (response.status >= 500) throw new Error(`${method} ${path} answered ${response.status}`);
    return { status: response.status, body: JSON.parse(await response.text()) };
  }
}
