import { formatDuration, isTimed } from '@stride/reports';
import type { ReportNode } from '@stride/reports';
import { useLayoutEffect, useMemo, useRef, useState } from 'preact/hooks';
import { formatNumber } from '../parts/format.ts';
import { Icon } from '../parts/icon.tsx';
import { StatusMark, WORST_FIRST } from '../parts/status.tsx';
import type { RunStatus } from '../parts/status.tsx';

interface Row {
  node: ReportNode;
  parent: Row | undefined;
  level: number;
  position: number;
  isOpen: boolean;
}

interface Props {
  root: ReportNode;
  /** The selected node, and those above it from the root down. */
  line: ReportNode[];
  onSelect: (node: ReportNode) => void;
}

/** As in the style sheet. Only the rows in view exist, so the size of the plan does not matter. */
const ROW_PX = 32;
const ROWS_DRAWN = 80;
const ROWS_ABOVE = 10;
const BLOCK_TAGS = {
  before: 'before',
  beforeThread: 'before thread',
  afterThread: 'after thread',
  after: 'after',
  called: 'called',
};

export function statusOf({ running, byStatus }: ReportNode): RunStatus {
  return running ? 'RUNNING' : (WORST_FIRST.find((status) => byStatus[status]) ?? 'NORUN');
}

function failuresOf({ byStatus }: ReportNode): number {
  return (byStatus.FAILED ?? 0) + (byStatus.TECHNICAL_ERROR ?? 0);
}

export function PlanTree({ root, line, onSelect }: Props) {
  const selected = line.at(-1) ?? root;
  const box = useRef<HTMLDivElement>(null);
  const [toggled, setToggled] = useState(new Map<number, boolean>());
  const [top, setTop] = useState(0);
  const rows = useMemo(() => rowsOf(root, toggled, line), [root, toggled, selected.id]);
  const index = rows.findIndex(({ node }) => node.id === selected.id);

  useLayoutEffect(() => {
    const element = box.current;
    if (!element) return;
    const lowest = (index + 1) * ROW_PX - element.clientHeight;
    element.scrollTop = Math.min(index * ROW_PX, Math.max(lowest, element.scrollTop));
    setTop(element.scrollTop);
  }, [selected.id]);

  const toggle = ({ node, isOpen }: Row) => setToggled(new Map(toggled).set(node.id, !isOpen));
  // What was opened only to show the selection stays open when that moves on.
  const select = (row: Row | undefined) => {
    if (!row) return;
    setToggled(
      (before) => new Map([...before, ...line.slice(0, -1).map(({ id }) => [id, before.get(id) ?? true] as const)]),
    );
    onSelect(row.node);
  };
  const onKeyDown = (event: KeyboardEvent) => {
    const row = rows[index];
    if (!row) return;
    const hasChildren = row.node.children.length > 0;
    const action = {
      ArrowDown: () => select(rows[index + 1]),
      ArrowUp: () => select(rows[index - 1]),
      PageDown: () => select(rows[index + 15] ?? rows.at(-1)),
      PageUp: () => select(rows[index - 15] ?? rows[0]),
      Home: () => select(rows[0]),
      End: () => select(rows.at(-1)),
      ArrowRight: () => hasChildren && (row.isOpen ? select(rows[index + 1]) : toggle(row)),
      ArrowLeft: () => (row.isOpen ? toggle(row) : select(row.parent)),
      Enter: () => hasChildren && toggle(row),
    }[event.key];
    if (!action || event.altKey) return;
    event.preventDefault();
    action();
  };

  const first = Math.max(0, Math.floor(top / ROW_PX) - ROWS_ABOVE);
  return (
    <div
      ref={box}
      class="card tree"
      role="tree"
      aria-label="Steps of the plan"
      aria-activedescendant={`node-${selected.id}`}
      tabIndex={0}
      onKeyDown={onKeyDown}
      onScroll={({ currentTarget }) => setTop(currentTarget.scrollTop)}
    >
      <div style={{ height: `${rows.length * ROW_PX}px` }}>
        {rows
          .map(
            (row, at) =>
              (at === index || (at >= first && at < first + ROWS_DRAWN)) && (
                <TreeRow
                  key={row.node.id}
                  row={row}
                  at={at}
                  isSelected={at === index}
                  select={select}
                  toggle={toggle}
                />
              ),
          )
          .filter(Boolean)}
      </div>
    </div>
  );
}

function TreeRow({
  row,
  at,
  isSelected,
  select,
  toggle,
}: { row: Row; at: number; isSelected: boolean } & Record<'select' | 'toggle', (row: Row) => void>) {
  const { node, parent, level, position, isOpen } = row;
  const hasChildren = node.children.length > 0;
  const failures = failuresOf(node);
  return (
    <div
      id={`node-${node.id}`}
      role="treeitem"
      aria-level={level + 1}
      aria-posinset={position + 1}
      aria-setsize={parent?.node.children.length ?? 1}
      aria-selected={isSelected}
      aria-expanded={hasChildren ? isOpen : undefined}
      class={node.runs > 0 || node.running ? undefined : 'muted'}
      style={{ top: `${at * ROW_PX}px`, paddingLeft: `${6 + Math.min(level, 14) * 18}px` }}
      onClick={() => select(row)}
    >
      <span class="twisty" onClick={() => hasChildren && toggle(row)}>
        {hasChildren && <Icon name="chevron" />}
      </span>
      <StatusMark status={statusOf(node)} />
      {node.block && <span class="tag">{BLOCK_TAGS[node.block]}</span>}
      <span class="cut" title={node.label}>
        {node.label}
      </span>
      {node.samples.some(({ call }) => call?.attachments.length) && <Icon name="clip" />}
      <span class="grow" />
      {node.runs > 1 && failures > 0 && <span class="count bad">{formatNumber(failures)} failed</span>}
      {node.runs > 1 && <span class="count">{formatNumber(node.runs)}×</span>}
      <span class="count time">{isTimed(node) && formatDuration(node.totalMs / node.runs)}</span>
    </div>
  );
}

/** A long list of cases starts with only those open that need a look. */
function rowsOf(root: ReportNode, toggled: Map<number, boolean>, line: ReportNode[]): Row[] {
  const rows: Row[] = [];
  const above = new Set(line.slice(0, -1).map(({ id }) => id));
  const visit = (node: ReportNode, parent: Row | undefined, position: number) => {
    const isNotable = failuresOf(node) > 0 || (parent?.node.children.length ?? 0) <= 10;
    const isOpen = node.children.length > 0 && (above.has(node.id) || (toggled.get(node.id) ?? isNotable));
    const row = { node, parent, level: parent ? parent.level + 1 : 0, position, isOpen };
    rows.push(row);
    if (isOpen) node.children.forEach((child, at) => visit(child, row, at));
  };
  visit(root, undefined, 0);
  return rows;
}
