import { useEffect, useState } from 'preact/hooks';
import { Icon } from './icon.tsx';

const KEY = 'stride-theme';
const CHANGED = 'themechange';
const systemIsDark = matchMedia('(prefers-color-scheme: dark)');
const root = document.documentElement;

/** A browser may refuse storage to a page, as it does to one in a sandboxed frame. */
export function withStorage<Value>(use: () => Value): Value | undefined {
  try {
    return use();
  } catch {
    return undefined;
  }
}

export function restoreTheme(): void {
  root.dataset.theme = withStorage(() => localStorage.getItem(KEY)) ?? '';
}

export function useIsDark(): boolean {
  const read = () => (root.dataset.theme ? root.dataset.theme === 'dark' : systemIsDark.matches);
  const [isDark, setIsDark] = useState(read);
  useEffect(() => {
    const gone = new AbortController();
    systemIsDark.addEventListener('change', () => setIsDark(read()), gone);
    root.addEventListener(CHANGED, () => setIsDark(read()), gone);
    return () => gone.abort();
  }, []);
  return isDark;
}

/** Choosing what the system has means following the system again. */
export function ThemeButton() {
  const isDark = useIsDark();
  const label = `Switch to the ${isDark ? 'light' : 'dark'} theme`;
  const toggle = () => {
    const theme = isDark !== systemIsDark.matches ? '' : isDark ? 'light' : 'dark';
    root.dataset.theme = theme;
    withStorage(() => localStorage.setItem(KEY, theme));
    root.dispatchEvent(new Event(CHANGED));
  };
  return (
    <button class="ghost" aria-label={label} title={label} onClick={toggle}>
      <Icon name={isDark ? 'sun' : 'moon'} />
    </button>
  );
}
