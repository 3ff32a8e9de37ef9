import type { LiveReport } from '@stride/reports';
import { Icon } from './icon.tsx';
import type { IconName } from './icon.tsx';

export type Tone = 'good' | 'bad' | 'warn' | 'busy' | 'quiet';
export type RunStatus = LiveReport['status'] | 'STOPPING';

/** Each has a shape and a word, so that none is told by colour alone. */
export const LOOKS: Record<RunStatus, { text: string; tone: Tone; icon: IconName }> = {
  RUNNING: { text: 'Running', tone: 'busy', icon: 'spinner' },
  STOPPING: { text: 'Stopping', tone: 'warn', icon: 'spinner' },
  TECHNICAL_ERROR: { text: 'Technical error', tone: 'bad', icon: 'alert' },
  FAILED: { text: 'Failed', tone: 'bad', icon: 'cross' },
  INTERRUPTED: { text: 'Interrupted', tone: 'warn', icon: 'stop' },
  PASSED: { text: 'Passed', tone: 'good', icon: 'check' },
  SKIPPED: { text: 'Skipped', tone: 'quiet', icon: 'dash' },
  NORUN: { text: 'Not run', tone: 'quiet', icon: 'dash' },
};

export const WORST_FIRST = ['TECHNICAL_ERROR', 'FAILED', 'INTERRUPTED', 'PASSED', 'SKIPPED', 'NORUN'] as const;

export function StatusBadge({ status }: { status: RunStatus }) {
  const { text, tone, icon } = LOOKS[status];
  return (
    <span class={`badge ${tone}`}>
      <Icon name={icon} />
      {text}
    </span>
  );
}

export function StatusMark({ status }: { status: RunStatus }) {
  const { text, tone, icon } = LOOKS[status];
  return (
    <span class={`mark ${tone}`} role="img" aria-label={text} title={text}>
      <Icon name={icon} />
    </span>
  );
}
