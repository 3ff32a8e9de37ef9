/** Makes a value at its first use. Schemas and modules take time to build, and most runs need few of them. */
export function once<Value>(make: () => Value): () => Value {
  let value: Value | undefined;
  return () => (value ??= make());
}
