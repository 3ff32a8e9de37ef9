const PATHS = {
  check: 'M3.5 8.5l3 3 6-7',
  cross: 'M4 4l8 8M12 4l-8 8',
  alert: 'M8 2l6.5 11.5h-13zM8 6.5v3M8 11.5v.01',
  stop: 'M4.5 4.5h7v7h-7z',
  dash: 'M4 8h8',
  spinner: 'M8 2.5a5.5 5.5 0 1 1-5.5 5.5',
  chevron: 'M6 4l4 4-4 4',
  download: 'M8 2.5v8M4.5 7.5l3.5 3.5 3.5-3.5M3 13.5h10',
  play: 'M5 3l8 5-8 5z',
  clip: 'M13 7.5l-5 5a3.2 3.2 0 0 1-4.5-4.5l5-5a2.1 2.1 0 0 1 3 3l-5 5a1 1 0 0 1-1.5-1.5l4.5-4.5',
  sun: 'M8 5.2a2.8 2.8 0 1 0 0 5.6 2.8 2.8 0 0 0 0-5.6M8 1v1.5M8 13.5v1.5M1 8h1.5M13.5 8h1.5M3 3l1 1M12 12l1 1M3 13l1-1M12 4l1-1',
  moon: 'M13.5 9.5a5.8 5.8 0 1 1-7-7 4.7 4.7 0 0 0 7 7z',
  logo: 'M2.5 3.5l4.5 4.5-4.5 4.5M8.5 3.5l4.5 4.5-4.5 4.5',
};

export type IconName = keyof typeof PATHS;

export function Icon({ name }: { name: IconName }) {
  return (
    <svg class={`icon icon-${name}`} viewBox="0 0 16 16" aria-hidden="true">
      <path d={PATHS[name]} />
    </svg>
  );
}
