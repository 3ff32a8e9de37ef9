import fs from 'node:fs';
import path from 'node:path';
import { pathToFileURL } from 'node:url';
import { OUTPUT_BYTES_PER_CALL, outputReply } from '@stride/keyword-runtime';
import { describeError, isObject, StrideError } from '@stride/protocol';
import type { Logger } from '@stride/service';
import { BoundedText, isInside, ProcessTree, settlesWithin } from '@stride/system';
import { TOOL_CALL } from '@stride/tool-keywords';
import type { Command, Job, Started, Tool } from '@stride/tool-keywords';
import * as z from 'zod';
import type { ProjectStore } from '../projects/project-store.ts';
import type { RunningCall } from '../sessions/running-call.ts';
import type { AgentSettings } from '../settings.ts';

export interface ToolParts {
  settings: AgentSettings;
  logger: Logger;
  env: NodeJS.ProcessEnv;
  projects: ProjectStore;
}

const AFTER_KILL_MS = 1_000;

/** One call through a tool: its private folder, its files and its process. */
export class ToolRun {
  readonly #call: RunningCall;
  readonly #tool: Tool;
  readonly #command: Command;
  readonly #parts: ToolParts;
  readonly #descriptors: number[] = [];
  #tree: ProcessTree | undefined;

  constructor(call: RunningCall, tool: Tool, command: Command, parts: ToolParts) {
    this.#call = call;
    this.#tool = tool;
    this.#command = command;
    this.#parts = parts;
  }

  async run(): Promise<void> {
    const call = this.#call;
    const folder = {
      fileId: this.#property(`${TOOL_CALL.folder}.id`),
      version: this.#property(`${TOOL_CALL.folder}.version`),
    };
    call.progress = { activity: "fetching the keyword's files" };
    const project = await this.#parts.projects.openFolder(folder);
    try {
      const directory = await project.directories.take();
      try {
        await this.#runIn(directory.path);
      } finally {
        this.kill();
        await this.#tree?.exited;
        await project.directories.giveBack(directory);
      }
    } finally {
      project.release();
    }
  }

  /** The ladder: SIGTERM, on which k6 runs its teardown, then SIGKILL. */
  async stop(): Promise<void> {
    const tree = this.#tree;
    if (!tree) return;
    tree.signal('SIGTERM');
    await settlesWithin(tree.exited, this.#parts.settings.agentForker.terminationGracePeriodMs);
    this.kill();
    await settlesWithin(tree.exited, AFTER_KILL_MS);
  }

  kill(): void {
    this.#tree?.signal('SIGKILL');
    // A daemon that escaped may hold the pipes open.
    for (const stream of [this.#tree?.child.stdout, this.#tree?.child.stderr]) stream?.destroy();
  }

  async #runIn(directory: string): Promise<void> {
    const call = this.#call;
    const { run } = await this.#tool.load();
    if (call.isAnswered) return;
    const output = new BoundedText(OUTPUT_BYTES_PER_CALL);
    try {
      const result = await call.start(() => ({ output, ended: run(this.#job(directory, output)) }), { delayNote: '' })
        .ended;
      // The folder differs from call to call, which would keep a report from counting equal failures as one.
      if (result.error)
        result.error.msg = result.error.msg
          .replaceAll(`${pathToFileURL(directory).href}/`, '')
          .replaceAll(directory + path.sep, '');
      call.answer(outputReply(result, this.#parts.settings.maxOutputSizeMb * 2 ** 20));
    } catch (error) {
      // Answered here, while the log can still be read.
      if (!(error instanceof StrideError)) throw error;
      call.fail(describeError(error));
    } finally {
      call.logs.length = 0;
      for (const fd of this.#descriptors) fs.closeSync(fd);
    }
  }

  #job(directory: string, output: BoundedText): Job {
    const call = this.#call;
    const { input, properties } = call.message;
    const script = path.join(directory, this.#property(TOOL_CALL.script));
    if (!isInside(directory, script) || !fs.existsSync(script))
      throw new StrideError('BAD_CALL', `The keyword's folder has no file '${this.#property(TOOL_CALL.script)}'.`);
    const cwd = path.dirname(script);
    return {
      script,
      settings: z.strictObject(this.#tool.settings()).parse(JSON.parse(this.#property(TOOL_CALL.settings))),
      inputs: isObject(input) ? input : {},
      properties,
      start: (args, env) => this.#start(args, cwd, env),
      createFile: (name, content) => this.#createFile(path.join(cwd, name), content),
      print: (text) => output.append(Buffer.from(text)),
      warn: (message) => call.warnings.push(message),
      attach: (read) => call.logs.push(read),
    };
  }

  #start(args: string[], cwd: string, variables: Record<string, string> | undefined): Started {
    const { env, settings } = this.#parts;
    const [program, ...first] = this.#command;
    const tree = (this.#tree = new ProcessTree(program, [...first, ...args], {
      cwd,
      env: { ...env, ...variables },
      stdio: ['ignore', 'pipe', 'pipe'],
      ...settings.agentForker.user,
    }));
    const { stdout, stderr } = tree.child;
    if (!stdout || !stderr) throw new StrideError('TOOL_NOT_STARTED', `${program} could not be started.`);
    return { stdout, stderr, exited: tree.exited };
  }

  /** It is read through its descriptor, since the program may run as a user who must not choose what the agent reads. */
  #createFile(file: string, content: Buffer | undefined): { path: string; fd: number } {
    const { user } = this.#parts.settings.agentForker;
    fs.rmSync(file, { force: true });
    const fd = fs.openSync(file, 'wx+', 0o600);
    this.#descriptors.push(fd);
    if (user) fs.fchownSync(fd, user.uid, user.gid);
    if (content) fs.writeFileSync(fd, content);
    return { path: file, fd };
  }

  #property(name: string): string {
    const value = this.#call.textProperty(name);
    if (value === undefined) throw new StrideError('BAD_CALL', `The call lacks its property '${name}'.`);
    return value;
  }
}
