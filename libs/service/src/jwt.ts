import { errorCode } from '@stride/protocol';
import { SignJWT } from 'jose/jwt/sign';
import { jwtVerify } from 'jose/jwt/verify';

/** What a caller says of a grid that answers 401. */
export const TOKEN_REFUSED = "it refused our token (HTTP 401); compare gridSecurity.jwtSecretKey with the grid's";

const LIFETIME_S = 3600;
const REUSE_MS = 60_000;
const MOST_REMEMBERED = 1_000;

/** Signs and checks the grid's bearer tokens: HS256, keyed by the UTF-8 bytes of the shared secret. */
export class GridKey {
  readonly #key: Uint8Array;
  #header: Promise<string> | undefined;
  #signedAtMs = 0;
  /** Headers that passed, with their expiry, so that a busy peer costs one check and not one a request. */
  readonly #accepted = new Map<string, number>();

  constructor(secret: string) {
    this.#key = Buffer.from(secret);
  }

  /** The value of an `Authorization` header. */
  header(): Promise<string> {
    if (!this.#header || Math.abs(Date.now() - this.#signedAtMs) > REUSE_MS) {
      this.#signedAtMs = Date.now();
      const claims = new SignJWT().setProtectedHeader({ alg: 'HS256' }).setIssuedAt();
      const token = claims.setExpirationTime(`${LIFETIME_S}s`).sign(this.#key);
      this.#header = token.then((text) => `Bearer ${text}`);
    }
    return this.#header;
  }

  isKnownGood(header: string | undefined): boolean {
    return header !== undefined && Date.now() < (this.#accepted.get(header) ?? 0);
  }

  /** Why the header is refused, or undefined if it is good. */
  async refusal(header: string | undefined): Promise<string | undefined> {
    if (!header?.startsWith('Bearer ')) return 'Missing or invalid Authorization header';
    try {
      const { payload } = await jwtVerify(header.slice('Bearer '.length), this.#key, { algorithms: ['HS256'] });
      if (this.#accepted.size >= MOST_REMEMBERED) this.#accepted.clear();
      this.#accepted.set(header, (payload.exp ?? Infinity) * 1000);
      return undefined;
    } catch (error) {
      return errorCode(error) === 'ERR_JWT_EXPIRED' ? 'Token expired' : 'Invalid token';
    }
  }
}

export function gridKeyOf({
  gridSecurity,
}: {
  gridSecurity: { jwtSecretKey?: string | undefined };
}): GridKey | undefined {
  return gridSecurity.jwtSecretKey ? new GridKey(gridSecurity.jwtSecretKey) : undefined;
}
