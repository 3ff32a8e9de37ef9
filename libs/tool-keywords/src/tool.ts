import type { Readable } from 'node:stream';
import type { Attachment, KeywordOutput } from '@stride/protocol';
import type { ProcessExit } from '@stride/system';
import type * as z from 'zod';

/** The properties of a call that runs through a tool. */
export const TOOL_CALL = {
  type: '$tool',
  /** The folder that agents download. */
  folder: '$tool.folder',
  /** The script's path in that folder. */
  script: '$tool.script',
  /** The keyword's other fields, as JSON. */
  settings: '$tool.settings',
} as const;

/** A keyword type whose calls each run an installed program once. */
export interface Tool {
  /** As a package writes it. */
  type: string;
  /** Tokens have it, as `true`, on an agent that has the program. */
  attribute: string;
  script: {
    field: string;
    /** Starts a sentence about it. */
    what: string;
    /** Finds the relative paths in a script, as its first group. */
    paths: RegExp;
    /** The files among those that are scripts themselves. */
    included: RegExp;
  };
  /** The keyword's other fields. */
  settings(): z.ZodRawShape;
  /** The program and its first arguments. It starts nothing, so an agent's start is not held up. */
  locate(env: NodeJS.ProcessEnv): Command | undefined;
  howToInstall: string;
  load(): Promise<{ run: (job: Job) => Promise<Omit<KeywordOutput, 'attachments'>> }>;
}

export type Command = [program: string, ...args: string[]];

/** One call, as an agent hands it to a tool. */
export interface Job {
  /** In a copy of its folder that is this call's alone. */
  script: string;
  settings: Record<string, unknown>;
  inputs: Record<string, unknown>;
  properties: Record<string, unknown>;
  /** Starts the program in the script's folder. Other users can read `args`, so they must hold no variable. */
  start(args: string[], env?: Record<string, string>): Started;
  /** Makes a file beside the script, for the program alone, and keeps it open until the call has ended. */
  createFile(name: string, content?: Buffer): { path: string; fd: number };
  /** Adds to what the program printed. */
  print(text: string): void;
  warn(message: string): void;
  /** `read` is called when the call is answered, which may be at its timeout. */
  attach(read: () => Attachment): void;
}

export interface Started {
  stdout: Readable;
  stderr: Readable;
  exited: Promise<ProcessExit>;
}
