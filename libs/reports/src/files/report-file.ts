import type { Readable } from 'node:stream';
import { portableName } from '@stride/plan-engine';
import type { AttachmentRef } from '../plan-report.ts';

export type ReportType = 'junit' | 'aggregated' | 'json' | 'html';

/** A file to be written, by its path below the report folder. An attachment is opened only when its turn comes. */
export interface ReportFile {
  path: string;
  content: string | (() => Promise<Readable>);
}

export type OpenAttachment = (executionId: string, attachment: AttachmentRef) => Promise<Readable>;

/** What the makers of reports are given. */
export interface Making {
  /** In the name of each file. */
  stamp: string;
  open: OpenAttachment;
  /** Where the controller shows an execution, if there is one. */
  linkOf?: ((executionId: string) => string) | undefined;
}

/** Local time, without a zone, to the second. */
export function localTime(timeMs: number): string {
  return new Date(timeMs - new Date(timeMs).getTimezoneOffset() * 60_000).toISOString().slice(0, 19);
}

/** `yyyyMMdd-HHmmss-SSSSSS`, as in Step's file names. */
export function newStamp(): string {
  const nowMs = Date.now();
  const micros = (nowMs % 1000) * 1000 + (Math.floor(performance.now() * 1000) % 1000);
  return `${localTime(nowMs).replace(/[-:]/g, '').replace('T', '-')}-${String(micros).padStart(6, '0')}`;
}

/** Returns a function that makes a file name of a plan's name, and never the same one twice. */
export function planFileNames(): (planName: string) => string {
  const seen = new Map<string, number>();
  return (planName) => {
    const name = portableName(planName.replace(/[^\w.]+|^\.*$/g, '_').slice(0, 150));
    const earlier = seen.get(name.toLowerCase()) ?? 0;
    seen.set(name.toLowerCase(), earlier + 1);
    return earlier ? `${name}-${earlier + 1}` : name;
  };
}
