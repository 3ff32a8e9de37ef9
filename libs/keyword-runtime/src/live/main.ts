// The entry of the live reporting bundle, which a worker loads when a keyword first uses `liveReporting`.
import { LIVE_URL } from '@stride/protocol';
import type { FileUploads, LiveMetrics, LiveReporting, UploadOptions } from '../api.ts';
import { makeMeasure, MeasureStack } from '../measure-stack.ts';
import { BatchSender } from './batch-sender.ts';
import { FileUpload } from './file-upload.ts';
import { CounterMetric, Metric, ObservedMetric } from './metrics.ts';

/** The live reporting of one call. */
export class LiveCall implements LiveReporting {
  readonly measures: LiveReporting['measures'];
  readonly metrics: LiveMetrics;
  readonly fileUploads: FileUploads;
  readonly #senders: BatchSender[];
  readonly #enrolled = new Set<Metric>();
  readonly #uploads = new Set<FileUpload>();

  constructor(properties: Record<string, unknown>, warn: (message: string) => void) {
    const { reportUrl, uploadUrl } = destinations(properties);
    const measures = new BatchSender(reportUrl && `${reportUrl}/measures`, 'measures', warn);
    const samples = new BatchSender(reportUrl && `${reportUrl}/metrics`, 'metrics', warn);
    this.#senders = [measures, samples];

    const open = new MeasureStack();
    this.measures = {
      addMeasure: (name, durationMs, result) => measures.add(makeMeasure(name, durationMs, result)),
      startMeasure: (name, begin) => open.start(name, begin),
      stopMeasure: (result) => {
        const measure = open.stop(result);
        if (!measure) throw new Error('Unbalanced measures stack: stopMeasure was called with no measure open.');
        measures.add(measure);
      },
    };

    const register = <Given>(metric: Given): Given => {
      if (!(metric instanceof Metric)) throw new TypeError('register needs a metric made by liveReporting.metrics.');
      metric.onSample = (sample) => samples.add(sample);
      this.#enrolled.add(metric);
      return metric;
    };
    this.metrics = {
      register,
      registerCounter: (name, labels) => register(new CounterMetric('COUNTER', name, labels)),
      registerGauge: (name, labels) => register(new ObservedMetric('GAUGE', name, labels)),
      registerHistogram: (name, labels) => register(new ObservedMetric('HISTOGRAM', name, labels)),
    };

    const start = (isText: boolean) => (file: string, options?: UploadOptions) => {
      const upload = new FileUpload(uploadUrl, file, { ...options, isText });
      this.#uploads.add(upload);
      void upload.ended.then(() => this.#uploads.delete(upload));
      return upload;
    };
    this.fileUploads = {
      startTextFileUpload: start(true),
      startBinaryFileUpload: start(false),
      uploadTextFile: (file, options) => start(true)(file, options).complete(),
      uploadBinaryFile: (file, options) => start(false)(file, options).complete(),
    };
  }

  /** Sends what is pending, and cancels the uploads that the keyword did not complete. */
  async close(): Promise<void> {
    for (const metric of this.#enrolled) {
      metric.flush(Date.now());
      metric.onSample = undefined;
    }
    const uploads = [...this.#uploads].map((upload) => upload.closeWithCall());
    await Promise.all([...uploads, ...this.#senders.map((sender) => sender.close())]);
  }
}

function destinations(properties: Record<string, unknown>): { reportUrl?: string; uploadUrl?: string } {
  const text = (key: string) => (typeof properties[key] === 'string' && properties[key]) || undefined;
  const base = (text('step.reporting.url') ?? text(LIVE_URL))?.replace(/\/+$/, '');
  if (!base) return {};
  const context = text('$liveReporting.contextId');
  const uploadContext = text('streamingUploadContextId');
  const uploadPath = text('$liveReporting.streaming.websocket.upload.path')?.replace(/^\/*/, '/');
  return {
    reportUrl: context && `${base}/rest/live-reporting/${encodeURIComponent(context)}`,
    uploadUrl:
      uploadContext &&
      uploadPath &&
      `${base.replace(/^http/, 'ws')}${uploadPath}?streamingUploadContextId=${encodeURIComponent(uploadContext)}`,
  };
}
