import type { MeasuredCache } from '@stride/cache';
import type { Server } from './server.ts';

/** Undefined leaves the metric out of a scrape. */
type Reading = number | Record<string, number> | undefined;

export interface Metrics {
  /** Reports a value that is read at each scrape. With `label`, `read` gives one value for each value of the label. */
  report(
    type: 'counter' | 'gauge',
    name: string,
    help: string,
    read: () => Reading | Promise<Reading>,
    label?: string,
  ): void;
  histogram(name: string, help: string, buckets: number[]): (value: number) => void;
}

/** Serves Prometheus metrics at `/metrics`, starting with those of the process and of its cache. */
export async function serveMetrics(server: Server, cache: MeasuredCache): Promise<Metrics> {
  const { Registry, Counter, Gauge, Histogram, collectDefaultMetrics } = (await import('prom-client')).default;
  const registry = new Registry();
  const registers = [registry];
  collectDefaultMetrics({ register: registry });
  server.get('/metrics', { config: { open: true } }, async (_request, reply) =>
    reply.type(registry.contentType).send(await registry.metrics()),
  );
  const metrics: Metrics = {
    report(type, name, help, read, label) {
      const collect = async () => {
        const values = await read();
        metric.reset();
        if (values === undefined) metric.remove({});
        else if (typeof values === 'number') metric.inc(values);
        else for (const [key, value] of Object.entries(values)) metric.inc({ [label ?? 'label']: key }, value);
      };
      const options = { name, help, labelNames: label ? [label] : [], registers, collect };
      const metric = type === 'counter' ? new Counter(options) : new Gauge(options);
    },
    histogram(name, help, buckets) {
      const histogram = new Histogram({ name, help, buckets, registers });
      return (value) => histogram.observe(value);
    },
  };
  metrics.report('gauge', 'stride_cache_bytes', 'Size of the cache.', () => cache.usage.bytes);
  metrics.report('gauge', 'stride_cache_max_bytes', 'Its limit.', () => cache.usage.maxBytes);
  metrics.report('gauge', 'stride_cache_entries', 'Entries in the cache.', () => cache.usage.entries);
  metrics.report('gauge', 'stride_cache_free_disk_bytes', 'Free space on its disk.', () => cache.usage.freeBytes);
  metrics.report('counter', 'stride_cache_events_total', 'Hits, misses and evictions.', () => cache.counts, 'event');
  return metrics;
}
