import { useLayoutEffect, useRef } from 'preact/hooks';
import uPlot from 'uplot';
import { useIsDark } from './theme.tsx';

export interface Line {
  label: string;
  values: (number | null)[];
  /** The name of a CSS variable. */
  color: string;
  format: (value: number) => string;
  isFilled?: boolean;
  /** Drawn dashed, against an axis of its own. */
  isAside?: boolean;
}

interface Props {
  title: string;
  /** Since the start of the run, one for each value. */
  seconds: number[];
  lines: [Line, ...Line[]];
  /** The least that the axis goes up to. */
  floor: number;
}

/** All charts of a page show the same moment. */
const TOGETHER = 'run';
const HEIGHT = 190;
const TIME_STEPS = [0.25, 0.5, 1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 21_600, 86_400, 604_800];
const WHOLE_STEPS = [0, 1, 2, 3, 4, 5].flatMap((power) => [1, 2, 5].map((step) => step * 10 ** power));

/** Lines over time. The pointer or the arrow keys put the values of one moment into the legend. */
export function Chart(props: Props) {
  const { title, seconds, lines } = props;
  const box = useRef<HTMLDivElement>(null);
  const plot = useRef<uPlot | undefined>(undefined);
  const isDark = useIsDark();
  const data: uPlot.AlignedData = [seconds, ...lines.map(({ values }) => values)];

  useLayoutEffect(() => {
    const element = box.current;
    if (!element) return undefined;
    const made = (plot.current = new uPlot(optionsOf(props, element), data, element));
    const observer = new ResizeObserver(() => made.setSize({ width: element.clientWidth, height: HEIGHT }));
    observer.observe(element);
    return () => {
      observer.disconnect();
      made.destroy();
    };
  }, [isDark]);
  useLayoutEffect(() => plot.current?.setData(data), [seconds, lines]);

  const onKeyDown = (event: KeyboardEvent) => {
    const step = { ArrowLeft: -1, ArrowRight: 1, Home: -Infinity, End: Infinity }[event.key];
    if (!step || !plot.current) return;
    event.preventDefault();
    const index = Math.max(0, Math.min(seconds.length - 1, (plot.current.cursor.idx ?? -1) + step));
    for (const one of uPlot.sync(TOGETHER).plots)
      one.setCursor({ left: one.valToPos(seconds[index] ?? 0, 'x'), top: 0 });
  };
  return (
    <section class="card chart">
      <header>
        <h2>{title}</h2>
      </header>
      <div ref={box} role="group" aria-label={`${title} over time`} tabIndex={0} onKeyDown={onKeyDown} />
    </section>
  );
}

function optionsOf({ lines, floor }: Props, element: HTMLElement): uPlot.Options {
  // A canvas needs the colour itself, which only an element can work out for the theme.
  const colorOf = (name: string) => {
    element.style.color = `var(--${name})`;
    const { color } = getComputedStyle(element);
    element.style.color = '';
    return color;
  };
  const axis: uPlot.Axis = {
    stroke: colorOf('muted'),
    font: `11px ${getComputedStyle(element).fontFamily}`,
    grid: { stroke: colorOf('line'), width: 1 },
    ticks: { show: false },
  };
  const rangeFrom = (least: number, headroom: number): uPlot.Scale => ({
    range: (_, _min, max) => [0, Math.max(least, (max ?? 0) * headroom)],
  });
  const labels = (format: Line['format']): uPlot.Axis => ({
    values: (_, ticks) => ticks.map((tick) => (tick === 0 ? '0' : format(tick))),
  });
  const aside = lines.find(({ isAside }) => isAside);
  return {
    width: element.clientWidth,
    height: HEIGHT,
    padding: [10, aside ? 0 : 40, 0, 0],
    cursor: { y: false, drag: { x: false, y: false }, sync: { key: TOGETHER, setSeries: false } },
    legend: { markers: { width: 0, fill: (_, index) => colorOf(lines[index - 1]?.color ?? 'muted') } },
    scales: {
      x: { time: false, range: (_, _min, max) => [0, max] },
      y: rangeFrom(floor, aside ? 1.3 : 1.1),
      aside: rangeFrom(1, 1.05),
    },
    axes: [
      { ...axis, ...labels(formatClock), grid: { show: false }, incrs: TIME_STEPS, space: 70, size: 28 },
      { ...axis, ...labels(lines[0].format), size: 64 },
      ...(aside ? [{ ...axis, scale: 'aside', side: 1, size: 40, incrs: WHOLE_STEPS, grid: { show: false } }] : []),
    ],
    series: [
      { label: 'at', value: (_, value) => (value === null ? '' : formatClock(value)) },
      ...lines.map(({ label, color, format, isFilled, isAside }): uPlot.Series => {
        const stroke = colorOf(color);
        return {
          label,
          stroke,
          width: isAside ? 1 : 1.75,
          scale: isAside ? 'aside' : 'y',
          spanGaps: true,
          points: { size: 5, fill: stroke, show: (self, index) => !isAside && pointsIn(self, index) < 12 },
          value: (_, value) => (value === null ? '' : format(value)),
          ...(isAside && { dash: [4, 4] }),
          ...(isFilled && { fill: stroke.replace('rgb', 'rgba').replace(')', ', 0.12)') }),
        };
      }),
    ],
  };
}

function pointsIn({ data }: uPlot, index: number): number {
  return Array.from(data[index] ?? []).filter((value) => value !== null).length;
}

function formatClock(seconds: number): string {
  if (seconds < 60) return `${Number(seconds.toFixed(2))} s`;
  const parts = [seconds / 3600, (seconds / 60) % 60, seconds % 60].map((part) =>
    String(Math.floor(part)).padStart(2, '0'),
  );
  return parts.join(':').replace(/^00:0?|^0/, '');
}
