import type { ComponentChildren } from 'preact';
import { useLayoutEffect, useRef, useState } from 'preact/hooks';
import { messageOf } from '../parts/format.ts';
import { Empty, Notice } from '../parts/layout.tsx';
import { adjust } from '../parts/route.ts';
import type { Route } from '../parts/route.ts';
import type { Polled } from './api.ts';

interface LoadedProps<Answer> {
  polled: Polled<Answer>;
  /** Shown if the controller does not know the thing. */
  missing?: ComponentChildren;
  children: (answer: Answer) => ComponentChildren;
}

/** The states that every view has: loading, missing, failing, and showing what it last knew. */
export function Loaded<Answer>({ polled: { answer, error }, missing, children }: LoadedProps<Answer>) {
  if (error?.status === 404 && missing) return <>{missing}</>;
  if (answer === undefined && error) {
    return (
      <div role="alert">
        <Empty title="This view cannot be loaded">{error.message} The console keeps trying.</Empty>
      </div>
    );
  }
  if (answer === undefined)
    return (
      <p class="loading muted" role="status">
        Loading…
      </p>
    );
  return (
    <>
      {error && <Notice tone="bad">{error.message} What you see may be out of date. The console keeps trying.</Notice>}
      {children(answer)}
    </>
  );
}

export interface Action {
  /** Does nothing while an earlier one is under way. */
  run: (work: () => Promise<unknown>) => void;
  isBusy: boolean;
  /** Why the latest failed, ready to be shown. */
  problem: ComponentChildren;
}

export function useAction(): Action {
  const [state, setState] = useState({ isBusy: false, message: '' });
  const run = (work: () => Promise<unknown>) => {
    if (state.isBusy) return;
    setState({ isBusy: true, message: '' });
    work().then(
      () => setState({ isBusy: false, message: '' }),
      (error: unknown) => setState({ isBusy: false, message: messageOf(error) }),
    );
  };
  return { run, isBusy: state.isBusy, problem: state.message && <Notice tone="bad">{state.message}</Notice> };
}

interface DialogProps {
  title: string;
  confirm: string;
  isDangerous?: boolean;
  onConfirm: (form: FormData) => Promise<unknown>;
  onClose: () => void;
  children: ComponentChildren;
}

/** It stays open, with the reason, if the action fails. */
export function Dialog({ title, confirm, isDangerous, onConfirm, onClose, children }: DialogProps) {
  const dialog = useRef<HTMLDialogElement>(null);
  const action = useAction();
  useLayoutEffect(() => dialog.current?.showModal(), []);
  const close = () => dialog.current?.close();
  return (
    <dialog ref={dialog} class="card" aria-label={title} onClose={onClose}>
      <form
        onSubmit={(event) => {
          event.preventDefault();
          const form = new FormData(event.currentTarget);
          action.run(async () => onConfirm(form).then(close));
        }}
      >
        <h2>{title}</h2>
        {children}
        {action.problem}
        <div class="actions">
          <button type="button" onClick={close}>
            Cancel
          </button>
          <button class={isDangerous ? 'danger' : 'primary'} aria-disabled={action.isBusy}>
            {confirm}
          </button>
        </div>
      </form>
    </dialog>
  );
}

const TYPING_PAUSE_MS = 200;

interface FiltersProps {
  route: Route;
  placeholder: string;
  /** From the value of `state` to its text. */
  states: Record<string, string>;
}

export function Filters({ route, placeholder, states }: FiltersProps) {
  const search = useRef<HTMLInputElement>(null);
  const { find = '', state = '' } = route.query;
  const typing = useRef<ReturnType<typeof setTimeout> | undefined>(undefined);
  const apply = (changes = {}) => {
    clearTimeout(typing.current);
    adjust(route, { find: search.current?.value, skip: undefined, ...changes });
  };
  const onInput = () => {
    clearTimeout(typing.current);
    typing.current = setTimeout(apply, TYPING_PAUSE_MS);
  };
  // A search that is still to come must not lead back to a view that the user has left.
  useLayoutEffect(() => () => clearTimeout(typing.current), []);
  // The address follows a moment after a key, and must not undo the next one.
  useLayoutEffect(() => {
    if (search.current && document.activeElement !== search.current) search.current.value = find;
  }, [find]);
  return (
    <div class="actions" role="search">
      <input ref={search} type="search" aria-label={placeholder} placeholder={placeholder} onInput={onInput} />
      <select aria-label="State" value={state} onChange={({ currentTarget }) => apply({ state: currentTarget.value })}>
        {Object.entries(states).map(([value, text]) => (
          <option key={value} value={value}>
            {text}
          </option>
        ))}
      </select>
    </div>
  );
}
