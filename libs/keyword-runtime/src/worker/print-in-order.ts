/**
 * Sends standard output and error through one blocking pipe. Lines then keep their order, belong to the call that
 * printed them, do not pile up in memory, and are not lost when the process is killed.
 */
export function printInOrder(): void {
  // Node makes the stream on first use, which most workers never get to.
  const original = Object.getOwnPropertyDescriptor(process, 'stdout');
  let stream: { _handle?: { setBlocking?: (isBlocking: boolean) => void } } | undefined;
  const get = () => {
    if (stream) return stream;
    stream = original?.get?.call(process);
    stream?._handle?.setBlocking?.(true);
    return stream;
  };
  for (const name of ['stdout', 'stderr'])
    Object.defineProperty(process, name, { configurable: true, enumerable: true, get });
}
