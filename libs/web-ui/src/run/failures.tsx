import type { FailureSample } from '@stride/reports';
import { useState } from 'preact/hooks';
import { formatNumber, withoutColors } from '../parts/format.ts';
import { Icon } from '../parts/icon.tsx';
import { StatusMark } from '../parts/status.tsx';
import type { ReadFile } from './attachment.tsx';
import { CallDetails, TextBlock } from './call-details.tsx';

export const FAILURES_PER_PAGE = 20;

interface Props {
  failure: FailureSample;
  read: ReadFile;
  /** Where its node is shown in the tree. */
  link: string | undefined;
  isOpen: boolean;
}

export function Failure({ failure, read, link, isOpen }: Props) {
  const { status, place, at, expected, actual, stack, call, count } = failure;
  const [isShown, setIsShown] = useState(isOpen);
  const message = withoutColors(failure.message).trim();
  const [firstLine = ''] = message.split('\n');
  return (
    <article class="card failure">
      <button class="summary" aria-expanded={isShown} onClick={() => setIsShown(!isShown)}>
        <StatusMark status={status} />
        <span class="grow">
          <strong>{firstLine.length > 300 ? `${firstLine.slice(0, 300)}…` : firstLine}</strong>
          <span class="muted">{place.join(' › ')}</span>
        </span>
        {count > 1 && <span class="badge bad">{formatNumber(count)} times</span>}
        <Icon name="chevron" />
      </button>
      {isShown && (
        <div class="blocks">
          <TextBlock label="Error" text={message === firstLine.slice(0, 300) ? '' : message} isWide />
          <TextBlock label="Expected" text={expected} />
          <TextBlock label="Actual" text={actual} />
          <TextBlock label="Stack" text={stack} isWide />
          {call && <CallDetails call={call} error={failure.message} read={read} />}
          <p class="wide muted">
            {[call && `Keyword ${call.keyword}`, at, count > 1 && `The first of ${formatNumber(count)}`]
              .filter(Boolean)
              .join(' · ')}{' '}
            {link && <a href={link}>Show in the plan</a>}
          </p>
        </div>
      )}
    </article>
  );
}
