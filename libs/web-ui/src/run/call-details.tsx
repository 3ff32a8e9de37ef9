import { framesOf } from '@stride/reports';
import type { CallSample } from '@stride/reports';
import { withoutColors } from '../parts/format.ts';
import { Attachment } from './attachment.tsx';
import type { ReadFile } from './attachment.tsx';

/** Nothing is shown for a text that is missing or empty. */
export function TextBlock({ label, text, isWide }: { label: string; text: string | undefined; isWide?: boolean }) {
  if (!text) return null;
  return (
    <div class={isWide ? 'block wide' : 'block'}>
      <div class="label">{label}</div>
      <pre role="group" aria-label={label} tabIndex={0}>
        {withoutColors(text).trimEnd()}
      </pre>
    </div>
  );
}

/** What a keyword got, gave, printed and attached. `error` is shown above it. */
export function CallDetails({ call, error, read }: { call: CallSample; error: string | undefined; read: ReadFile }) {
  const { input, output, stack, install, printed, attachments } = call;
  return (
    <>
      <TextBlock label="Input" text={indented(input)} />
      <TextBlock label="Output" text={indented(output)} />
      <TextBlock label="Stack" text={framesOf(stack, error)} isWide />
      <TextBlock label="Install" text={install} isWide />
      <TextBlock label="Printed" text={printed} isWide />
      {attachments.length > 0 && (
        <div class="block wide">
          <div class="label">Attachments</div>
          {attachments.map((attachment) => (
            <Attachment key={attachment.file} attachment={attachment} read={read} />
          ))}
        </div>
      )}
    </>
  );
}

function indented(value: CallSample['output']): string | undefined {
  return typeof value === 'object' ? JSON.stringify(value, null, 2) : value;
}
