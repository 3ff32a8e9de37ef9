import { randomBytes } from 'node:crypto';
import fs from 'node:fs';
import { errorCode } from '@stride/protocol';
import { listProcessesByPs, send } from './process-info.ts';

/**
 * Browsers and daemons leave their process group, but keep their environment. So every tree is marked with this
 * variable. Its value is a path: a tree started inside another extends the outer one's.
 */
export const MARKER = 'STRIDE_PROCESS_TREE';
const MARKER_IN_PROC = new RegExp(`(?:^|\0)${MARKER}=([^\0]*)`);
const MARKER_IN_PS = new RegExp(`^ *(\\d+) .* ${MARKER}=(\\S+)`);

/** Covers every tree that this process starts. */
export const ownTrees = `${process.env[MARKER] ?? ''}/${randomBytes(8).toString('hex')}`;

/** Kills the processes of a tree and of the trees inside it. Windows does not show other processes' environments. */
export async function killMarked(marker: string): Promise<void> {
  try {
    if (process.platform === 'linux') sweepProc(marker);
    else if (process.platform !== 'win32') await sweepByPs(marker);
  } catch (error) {
    // With no file descriptor to spare, nothing can be read just now.
    if (errorCode(error) !== 'ENOENT') setTimeout(() => void killMarked(marker), 1_000).unref();
  }
}

function isInTree(found: string, marker: string): boolean {
  return found === marker || found.startsWith(`${marker}/`);
}

function sweepProc(marker: string): void {
  const killed = new Set<string>();
  // Go round again after a kill: the process may have forked meanwhile.
  for (let before = -1; before !== killed.size;) {
    before = killed.size;
    for (const [pid, found] of markersInProc()) {
      // Read once more before killing, in case the id now names another process.
      if (!isInTree(found, marker) || killed.has(pid) || !isInTree(readMarker(pid) ?? '', marker)) continue;
      send(Number(pid), 'SIGKILL');
      killed.add(pid);
    }
  }
}

// Reading every environment at the end of every session would cost more than the session.
let known = new Map<string, string>();
let knownUntil = 0;

function markersInProc(): Map<string, string> {
  const previous = performance.now() < knownUntil ? known : undefined;
  if (!previous) knownUntil = performance.now() + 2_000;
  known = new Map();
  for (const pid of fs.readdirSync('/proc')) {
    if (!/^\d/.test(pid) || Number(pid) === process.pid) continue;
    const marker = previous?.get(pid) ?? readMarker(pid);
    if (marker !== undefined) known.set(pid, marker);
  }
  return known;
}

/** Undefined while the environment reads as empty, as it does for a moment when a process starts a program. */
function readMarker(pid: string): string | undefined {
  try {
    const environment = fs.readFileSync(`/proc/${pid}/environ`, 'latin1');
    return environment ? (MARKER_IN_PROC.exec(environment)?.[1] ?? '') : undefined;
  } catch (error) {
    if (errorCode(error) === 'EMFILE') throw error;
    return '';
  }
}

async function sweepByPs(marker: string): Promise<void> {
  const killed = new Set([process.pid]);
  for (let before = -1; before !== killed.size;) {
    before = killed.size;
    for (const [pid, found] of await markersByPs()) {
      if (!isInTree(found, marker) || killed.has(pid)) continue;
      send(pid, 'SIGKILL');
      killed.add(pid);
    }
  }
}

let lastListing: Promise<unknown> = Promise.resolve();
let nextListing: Promise<[number, string][]> | undefined;

/** One `ps` runs at a time, and the next serves all trees that have ended meanwhile. */
function markersByPs(): Promise<[pid: number, marker: string][]> {
  nextListing ??= lastListing.then(async () => {
    nextListing = undefined;
    return (await listProcessesByPs()).flatMap((line): [number, string][] => {
      const [, pid, marker] = MARKER_IN_PS.exec(line) ?? [];
      return marker ? [[Number(pid), marker]] : [];
    });
  });
  lastListing = nextListing.catch(() => {});
  return nextListing;
}
