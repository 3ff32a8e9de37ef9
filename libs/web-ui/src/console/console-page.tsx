import { useLayoutEffect, useRef, useState } from 'preact/hooks';
import { Empty, Shell } from '../parts/layout.tsx';
import { useRoute, useTitle } from '../parts/route.ts';
import type { Route } from '../parts/route.ts';
import { AgentPage } from './agent-page.tsx';
import { ApiError, hasKey, KEY_REFUSED, request, setKey } from './api.ts';
import { useAction } from './controls.tsx';
import { GridPage } from './grid-page.tsx';
import { PackagePage, PackagesPage } from './package-pages.tsx';
import { RunPage } from './run-page.tsx';
import { RunsPage } from './runs-page.tsx';

/** Runs are below `executions`, where Step's CLI links to. */
const SECTIONS = { grid: 'Grid', executions: 'Runs', packages: 'Packages' };

export function ConsolePage() {
  const route = useRoute();
  const [needsKey, setNeedsKey] = useState(false);
  useLayoutEffect(() => addEventListener(KEY_REFUSED, () => setNeedsKey(true)), []);
  if (needsKey) {
    return (
      <Shell view="key">
        <KeyForm onAccepted={() => setNeedsKey(false)} />
      </Shell>
    );
  }
  const nav = (
    <nav aria-label="Sections">
      {Object.entries(SECTIONS).map(([name, title]) => (
        <a key={name} href={`#/${name}`} aria-current={name === (route.path[0] ?? 'grid') ? 'page' : undefined}>
          {title}
        </a>
      ))}
    </nav>
  );
  const signOut = () => {
    setKey('');
    location.reload();
  };
  const actions = hasKey() && (
    <button class="ghost" onClick={signOut}>
      Sign out
    </button>
  );
  return (
    <Shell view={route.path.join('/')} nav={nav} actions={actions}>
      <View route={route} />
    </Shell>
  );
}

function View({ route }: { route: Route }) {
  const [section = 'grid', id] = route.path;
  if (section === 'grid') return id ? <AgentPage id={id} route={route} /> : <GridPage route={route} />;
  if (section === 'executions') return id ? <RunPage id={id} route={route} /> : <RunsPage route={route} />;
  if (section === 'packages') return id ? <PackagePage id={id} route={route} /> : <PackagesPage route={route} />;
  return (
    <Empty title="There is no such page">
      Check the link, or start from <a href="#/grid">the grid</a>.
    </Empty>
  );
}

function KeyForm({ onAccepted }: { onAccepted: () => void }) {
  const [key, remember] = [useRef<HTMLInputElement>(null), useRef<HTMLInputElement>(null)];
  const action = useAction();
  useTitle('Sign in');
  useLayoutEffect(() => key.current?.focus(), []);
  const signIn = async () => {
    const given = key.current?.value.trim() ?? '';
    const wrong = new Error('The controller does not know this key. Check it, and try again.');
    if (/[^ -~]/.test(given)) throw wrong;
    await request('controller/version', {}, given).catch((error: unknown) => {
      throw error instanceof ApiError && error.status === 401 ? wrong : error;
    });
    setKey(given, remember.current?.checked);
    onAccepted();
  };
  return (
    <form
      class="card sign-in"
      onSubmit={(event) => {
        event.preventDefault();
        action.run(signIn);
      }}
    >
      <h1>Sign in</h1>
      <p class="muted">
        Enter one of the <code>apiKeys</code> of this controller's configuration.
      </p>
      <label class="field">
        <span class="label">API key</span>
        <input ref={key} type="password" autocomplete="current-password" required />
      </label>
      <label class="check">
        <input ref={remember} type="checkbox" /> Stay signed in on this device
      </label>
      {action.problem}
      <button class="primary">Sign in</button>
    </form>
  );
}
