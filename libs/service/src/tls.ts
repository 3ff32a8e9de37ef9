import { createPrivateKey } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { createSecureContext } from 'node:tls';
import type { SecureContextOptions } from 'node:tls';
import { describeError, InputError } from '@stride/protocol';

export interface KeyStore {
  keyStorePath: string;
  keyStorePassword?: string | undefined;
  /** The key's own password, where it differs from the store's. */
  keyManagerPassword?: string | undefined;
  /** A PEM key that is not in the certificate's file. */
  privateKeyPath?: string | undefined;
}

const JKS_MAGIC = 'feedfeed';

export function tlsOf({
  ssl,
  keyStorePath,
  ...rest
}: Partial<KeyStore> & { ssl: boolean }): Promise<SecureContextOptions> | undefined {
  return ssl && keyStorePath ? loadKeyStore({ ...rest, keyStorePath }) : undefined;
}

/** Reads a JKS, PKCS12 or PEM key store. The content decides, since keytool's `.jks` files are mostly PKCS12. */
async function loadKeyStore(store: KeyStore): Promise<SecureContextOptions> {
  try {
    const options = await read(store);
    createSecureContext(options);
    return options;
  } catch (cause) {
    throw new InputError(
      'BAD_KEY_STORE',
      `The key store ${store.keyStorePath} cannot be used: ${describeError(cause)}.`,
      {
        hint: 'Check keyStorePath, keyStorePassword and keyManagerPassword. It must hold a private key and its certificate.',
      },
    );
  }
}

async function read(store: KeyStore): Promise<SecureContextOptions> {
  const { keyStorePath, keyStorePassword = '', keyManagerPassword = keyStorePassword, privateKeyPath } = store;
  const content = readFileSync(keyStorePath);
  if (content.toString('hex', 0, 4) === JKS_MAGIC) {
    const { toPem } = (await import('jks-js')).default;
    const entry = Object.values(toPem(content, keyStorePassword, keyManagerPassword)).find(({ key }) => key);
    if (!entry) throw new Error('it has no private key');
    return { cert: entry.cert, key: entry.key };
  }
  if (!content.includes('-----BEGIN')) return { pfx: content, passphrase: keyStorePassword };
  const key = createPrivateKey({
    key: privateKeyPath ? readFileSync(privateKeyPath) : content,
    passphrase: keyManagerPassword,
  });
  return { cert: content, key: key.export({ type: 'pkcs8', format: 'pem' }) };
}
