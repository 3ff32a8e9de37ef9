import fs from 'node:fs';
import path from 'node:path';
import { Secrets } from '@stride/automation-package';
import type { DataDirectory } from '../storage/data-directory.ts';
import { LineFollower } from '../storage/line-follower.ts';
import type { RunRecord } from '../storage/run-store.ts';

// Live data may reach any replica, and each must mask it before storing it. So a run's protected values lie in a file
// of its replica for as long as the unpacked package does, which holds them too.

type Run = Pick<RunRecord, 'id' | 'replicaId'>;

function fileOf(data: DataDirectory, { id, replicaId }: Run): string {
  return data.replicaPath(replicaId, `protected-${id}`);
}

/** Keeps the file of runs that share one package up to date. Returns a function that removes it. */
export function shareSecrets(secrets: Secrets, runs: Run[], data: DataDirectory, scratch: string): () => void {
  const file = path.join(scratch, 'protected');
  const links = runs.map((run) => fileOf(data, run));
  let descriptor: number | undefined;
  const open = () => {
    const opened = fs.openSync(file, 'a', 0o600);
    for (const link of links) fs.linkSync(file, link);
    return opened;
  };
  secrets.onForm = (form, name) => fs.writeFileSync((descriptor ??= open()), `${JSON.stringify([form, name])}\n`);
  for (const [form, name] of secrets.forms) secrets.onForm(form, name);
  return () => {
    secrets.onForm = undefined;
    if (descriptor === undefined) return;
    fs.closeSync(descriptor);
    for (const link of links) fs.rmSync(link, { force: true });
  };
}

/** The protected values of a run on any replica. */
export class SharedSecrets {
  readonly #secrets = new Secrets();
  readonly #lines: LineFollower;

  constructor(data: DataDirectory, run: Run) {
    this.#lines = new LineFollower(fileOf(data, run));
  }

  /** With all that the run has read by now. */
  current(): Secrets {
    for (const line of this.#lines.news()) {
      const [form, name]: [string, string] = JSON.parse(line);
      this.#secrets.addForm(form, name);
    }
    return this.#secrets;
  }
}
