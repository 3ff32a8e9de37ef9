import { formatDuration } from '@stride/reports';
import { counted, formatBytes, formatNumber } from '../parts/format.ts';
import type { Figure } from '../parts/layout.tsx';
import { linkTo } from '../parts/route.ts';
import type { Tone } from '../parts/status.tsx';
import type { AgentRow, CacheFigures, Holder, TokenCounts, TokenState } from './answers.ts';
import { post } from './api.ts';
import type { Action } from './controls.tsx';

export const STATES: Record<TokenState, { text: string; tone: Tone }> = {
  IN_USE: { text: 'In use', tone: 'busy' },
  FREE: { text: 'Free', tone: 'good' },
  MAINTENANCE_REQUESTED: { text: 'Draining', tone: 'warn' },
  MAINTENANCE: { text: 'Drained', tone: 'quiet' },
  ERROR: { text: 'In error', tone: 'bad' },
};

export function totalOf(tokens: TokenCounts): number {
  return Object.values(tokens).reduce((sum, count) => sum + count, 0);
}

export function describeTokens(tokens: TokenCounts): string {
  const parts = Object.entries(STATES).filter(([state]) => tokens[state]);
  return parts.map(([state, { text }]) => `${formatNumber(tokens[state] ?? 0)} ${text.toLowerCase()}`).join(', ');
}

export function tokenFigures(tokens: TokenCounts): Figure[] {
  return Object.entries(STATES).map(([state, { text, tone }]) => ({
    label: text,
    value: formatNumber(tokens[state] ?? 0),
    tone: tokens[state] ? tone : 'quiet',
  }));
}

export function TokenBar({ tokens }: { tokens: TokenCounts }) {
  return (
    <div class="tokens">
      <div class="meter">
        {Object.entries(STATES).map(([state, { tone }]) =>
          tokens[state] ? <span key={state} class={tone} style={{ flexGrow: tokens[state] }} /> : null,
        )}
      </div>
      <small>{describeTokens(tokens)}</small>
    </div>
  );
}

export function cacheFigure(label: string, cache: CacheFigures | undefined): Figure {
  return { label, value: cache ? formatBytes(cache.bytes) : '–', note: cache && limitOf(cache) };
}

export function Cache({ cache }: { cache: CacheFigures | undefined }) {
  if (!cache) return <span class="muted">–</span>;
  return (
    <div class="two-lines unbroken">
      {formatBytes(cache.bytes)} {limitOf(cache)}
      <small>
        {counted(cache.entries, 'item')}, {formatBytes(cache.freeBytes)} of disk free
      </small>
    </div>
  );
}

function limitOf({ maxBytes }: CacheFigures): string {
  return maxBytes > 0 ? `of ${formatBytes(maxBytes)}` : '';
}

export function HeldBy({ holder, others = 0 }: { holder: Holder | undefined; others?: number }) {
  if (!holder) return <span class="muted">–</span>;
  const { name = 'Another client', executionId, heldForMs } = holder;
  return (
    <div class="two-lines">
      {executionId ? <a href={linkTo(['executions', executionId])}>{name}</a> : name}
      <small>
        for {formatDuration(heldForMs)}
        {others > 0 && `, and ${formatNumber(others)} more`}
      </small>
    </div>
  );
}

export function Attributes({ attributes }: { attributes: Record<string, string> }) {
  return (
    <div class="tags">
      {Object.entries(attributes).map(([name, value]) => (
        <span key={name} class="tag">
          {name}={value}
        </span>
      ))}
    </div>
  );
}

export function agentLink({ id }: AgentRow): string {
  return linkTo(['grid', encodeURIComponent(id)]);
}

export function AgentActions({ agent, action, onDone }: { agent: AgentRow; action: Action; onDone: () => void }) {
  const { ERROR, MAINTENANCE, MAINTENANCE_REQUESTED, FREE, IN_USE } = agent.tokens;
  const isDrained = Boolean(MAINTENANCE || MAINTENANCE_REQUESTED);
  const button = (route: string, text: string) => (
    <button
      aria-label={`${text} ${agent.name}`}
      aria-disabled={action.isBusy}
      onClick={() => action.run(() => post(`grid/${route}`, { agents: [agent.id] }).then(onDone))}
    >
      {text}
    </button>
  );
  // Drain and Resume are one button in turn, so that it keeps the focus.
  return (
    <div class="actions">
      {ERROR ? button('clear-errors', 'Clear error') : null}
      {isDrained && (FREE || IN_USE) ? button('drain', 'Drain') : null}
      {isDrained ? button('resume', 'Resume') : button('drain', 'Drain')}
    </div>
  );
}
