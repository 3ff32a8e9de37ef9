import type { Readable } from 'node:stream';
import { SaxesParser } from 'saxes';
import type { Sample } from '../samples.ts';

const SAVED = {
  // Only this format has the method of a request.
  output_format: 'xml',
  time: true,
  label: true,
  successful: true,
  response_code: true,
  sample_count: true,
  url: true,
  samplerData: true,
  timestamp_format: 'ms',
  subresults: false,
  assertions: false,
  assertion_results: 'none',
  response_data: false,
  'response_data.on_error': false,
  requestHeaders: false,
  responseHeaders: false,
};

/** The properties under which JMeter writes what `readResults` reads, whatever the installation's own say. */
export const RESULT_PROPERTIES: [string, string][] = [
  ...Object.entries(SAVED).map(([name, value]): [string, string] => [`jmeter.save.saveservice.${name}`, String(value)]),
  ['sampleresult.timestamp.start', 'true'],
];

/** The root is the first level. */
const SAMPLE_DEPTH = 2;
const FIELDS = new Map<string, 'url' | 'httpMethod'>([
  ['java.net.URL', 'url'],
  ['method', 'httpMethod'],
]);

export async function readResults(results: Readable, onSample: (sample: Sample) => void): Promise<void> {
  const parser = new SaxesParser({ xmlns: false, position: false });
  let depth = 0;
  let sample: Sample | undefined;
  let field: 'url' | 'httpMethod' | undefined;
  // JMeter writes control characters as references that XML does not allow.
  parser.on('error', () => {});
  parser.on('opentag', ({ name, attributes }) => {
    field = ++depth === SAMPLE_DEPTH + 1 ? FIELDS.get(name) : undefined;
    if (depth !== SAMPLE_DEPTH) return;
    const attribute = (key: string) => own(attributes[key] ?? '');
    sample = {
      label: attribute('lb'),
      beginMs: Number(attribute('ts')),
      durationMs: Number(attribute('t')),
      errorCount: Math.max(Number(attribute('ec')), Number(attribute('s') === 'false')),
      responseCode: name === 'httpSample' ? attribute('rc') : undefined,
    };
  });
  parser.on('text', (text) => {
    if (sample && field) sample[field] = (sample[field] ?? '') + own(text);
  });
  parser.on('closetag', () => {
    field = undefined;
    if (depth-- === SAMPLE_DEPTH && sample) onSample(sample);
  });
  for await (const chunk of results.setEncoding('utf8')) parser.write(String(chunk));
}

/** The parser's strings are slices and ropes, which would keep whole chunks of the file in memory. */
function own(text: string): string {
  return Buffer.from(text).toString();
}
