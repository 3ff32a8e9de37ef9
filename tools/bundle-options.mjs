/** What every bundle for Node is built with. */
export const FOR_NODE = {
  bundle: true,
  platform: 'node',
  target: 'node20.19',
  external: [
    // It has a native binary, so it is the one dependency that is installed and not bundled.
    'esbuild',
    // Fastify loads these only for route schemas and for `inject`.
    '@fastify/ajv-compiler',
    '@fastify/fast-json-stringify-compiler',
    'light-my-request',
  ],
  // Less text is faster to load. Names are kept for stack traces.
  minifyWhitespace: true,
  minifySyntax: true,
  lineLimit: 400,
  logLevel: 'warning',
};

/** CommonJS dependencies need `require`, which a module lacks. */
export const AS_MODULE = {
  format: 'esm',
  banner: {
    js: "import{createRequire as __createRequire}from'node:module';const require=__createRequire(import.meta.url);",
  },
};
