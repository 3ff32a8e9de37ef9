/** A terminal's Ctrl-C reaches us twice under `npm run`: once directly, and once forwarded. */
const SAME_SIGNAL_WITHIN_MS = 300;

/** Calls `listener` on each request to stop, with how many there have been. Returns a function that unsubscribes. */
export function onStopSignal(listener: (count: number) => void): () => void {
  // Windows has no SIGTERM. Its service wrappers send Ctrl-C or Ctrl-Break.
  const signals = ['SIGINT', 'SIGTERM', 'SIGBREAK'] as const;
  let count = 0;
  let lastMs = -Infinity;
  const onSignal = () => {
    if (performance.now() - lastMs < SAME_SIGNAL_WITHIN_MS) return;
    lastMs = performance.now();
    listener(++count);
  };
  for (const signal of signals) process.on(signal, onSignal);
  return () => signals.forEach((signal) => process.off(signal, onSignal));
}
