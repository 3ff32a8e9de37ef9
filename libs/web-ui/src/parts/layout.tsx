import type { ComponentChildren } from 'preact';
import { useEffect, useErrorBoundary, useRef } from 'preact/hooks';
import { formatNumber, messageOf } from './format.ts';
import { Icon } from './icon.tsx';
import { linkWith } from './route.ts';
import type { Route } from './route.ts';
import type { Tone } from './status.tsx';
import { ThemeButton } from './theme.tsx';

interface Parent {
  children?: ComponentChildren;
}

/** The frame of every page. `view` names what it shows: when that changes, the focus moves to its start. */
export function Shell({
  view,
  nav,
  actions,
  children,
}: Parent & { view: string; nav?: ComponentChildren; actions?: ComponentChildren }) {
  const main = useRef<HTMLElement>(null);
  const shown = useRef(view);
  useEffect(() => {
    if (shown.current === view) return;
    shown.current = view;
    if (!main.current?.contains(document.activeElement)) main.current?.focus({ preventScroll: true });
    scrollTo(0, 0);
  }, [view]);
  return (
    <>
      <header class="top">
        <button class="skip" onClick={() => main.current?.focus()}>
          Skip to the content
        </button>
        <a class="brand" href="#/">
          <Icon name="logo" />
          Stride
        </a>
        {nav}
        <span class="grow" />
        {actions}
        <ThemeButton />
      </header>
      <main ref={main} tabIndex={-1}>
        <Guard key={view}>{children}</Guard>
      </main>
    </>
  );
}

function Guard({ children }: Parent) {
  const [error] = useErrorBoundary();
  return error ? (
    <Notice tone="bad">This view could not be shown: {messageOf(error)}. Reload the page.</Notice>
  ) : (
    <>{children}</>
  );
}

export function Heading({
  above,
  title,
  badge,
  below,
  children,
}: Parent & Partial<Record<'above' | 'badge' | 'below', ComponentChildren>> & { title: string }) {
  return (
    <div class="heading">
      <div>
        {above && <div class="above">{above}</div>}
        <div class="title">
          <h1>{title}</h1>
          {badge}
        </div>
        {below && <p class="below">{below}</p>}
      </div>
      <div class="actions">{children}</div>
    </div>
  );
}

export function Card({ title, aside, children }: Parent & { title: string; aside?: ComponentChildren }) {
  return (
    <section class="card">
      <header>
        <h2>{title}</h2>
        {aside}
      </header>
      {children}
    </section>
  );
}

export interface Figure {
  label: string;
  value: string;
  note?: string | undefined;
  tone?: Tone | undefined;
}

export function Figures({ figures }: { figures: Figure[] }) {
  return (
    <dl class="figures">
      {figures.map(({ label, value, note, tone }) => (
        <div key={label}>
          <dt>{label}</dt>
          <dd class={tone}>
            {value} {note && <small>{note}</small>}
          </dd>
        </div>
      ))}
    </dl>
  );
}

export function Notice({ tone, children }: Parent & { tone: Tone }) {
  return (
    <div class={`notice ${tone}`} role={tone === 'bad' ? 'alert' : 'status'}>
      <Icon name="alert" />
      <div>{children}</div>
    </div>
  );
}

/** Says what would be here, and how to get it. */
export function Empty({ title, command, children }: Parent & { title: string; command?: string }) {
  return (
    <div class="empty">
      <h2>{title}</h2>
      <p>{children}</p>
      {command && <code>{command}</code>}
    </div>
  );
}

/** A title that starts with `>` is that of a column of numbers, and one with `-` is only read out. */
export function Table({ label, columns, children }: Parent & { label: string; columns: string[] }) {
  return (
    <div class="table" role="group" aria-label={label} tabIndex={0}>
      <table>
        <thead>
          <tr>
            {columns.map((title) => (
              <th key={title} scope="col" class={title.startsWith('>') ? 'number' : undefined}>
                <span class={title.startsWith('-') ? 'unseen' : undefined}>{title.replace(/^[>-]/, '')}</span>
              </th>
            ))}
          </tr>
        </thead>
        <tbody>{children}</tbody>
      </table>
    </div>
  );
}

export const PAGE_SIZE = 50;

/** The number of items before the page, and never so many that it is empty. */
export function skipOf({ query }: Route, total = Infinity, size = PAGE_SIZE): number {
  return Math.max(0, Math.min(Math.floor(Number(query.skip)) || 0, Math.floor((total - 1) / size) * size));
}

export function Pager({
  route,
  total,
  size = PAGE_SIZE,
  isTotalKnown = true,
}: {
  route: Route;
  total: number;
  size?: number;
  isTotalKnown?: boolean;
}) {
  if (total <= size) return null;
  const skip = skipOf(route, total, size);
  const step = (text: string, to: number, isThere: boolean) => (
    <a class="button" href={linkWith(route, { skip: (isThere ? to : skip) || undefined })} aria-disabled={!isThere}>
      {text}
    </a>
  );
  return (
    <div class="pager">
      <span class="grow">
        {formatNumber(skip + 1)}–{formatNumber(Math.min(skip + size, total))}
        {isTotalKnown && ` of ${formatNumber(total)}`}
      </span>
      {step('Previous', Math.max(0, skip - size), skip > 0)}
      {step('Next', skip + size, skip + size < total)}
    </div>
  );
}
