import { describeError, StrideError } from '@stride/protocol';
import { TOOL_CALL, TOOLS } from '@stride/tool-keywords';
import type { Command, Tool } from '@stride/tool-keywords';
import type { ProjectStore } from '../projects/project-store.ts';
import type { RunningCall } from '../sessions/running-call.ts';
import type { ToolParts, ToolRun } from './tool-run.ts';

/** The programs that this agent found at its start, and the calls that run through them. */
export class InstalledTools {
  readonly #parts: ToolParts;
  readonly #commands = new Map<Tool, Command>();
  readonly #runs = new Map<ToolRun, Promise<void>>();

  constructor(parts: Omit<ToolParts, 'projects'>, projects: ProjectStore) {
    this.#parts = { ...parts, projects };
    for (const tool of TOOLS) {
      const command = tool.locate(process.env);
      if (!command) continue;
      this.#commands.set(tool, command);
      parts.logger.info(`${tool.type} keywords run through ${command.at(-1)}.`);
    }
  }

  get attributes(): Record<string, string> {
    return Object.fromEntries([...this.#commands.keys()].map(({ attribute }) => [attribute, 'true']));
  }

  /** Answers the call, and resolves when its processes are gone. Calls share nothing, in a session or not. */
  async run(call: RunningCall): Promise<void> {
    const type = call.textProperty(TOOL_CALL.type);
    const tool = TOOLS.find((one) => one.type === type);
    if (!tool) return call.fail(`This agent does not know keywords of type ${type}.`);
    const command = this.#commands.get(tool);
    if (!command) return call.fail(`${tool.howToInstall} Then start the agent again.`);

    const { ToolRun } = await import('./tool-run.ts');
    const run = new ToolRun(call, tool, command, this.#parts);
    const ended = run
      .run()
      .catch((error: unknown) => {
        if (call.isAnswered) return;
        if (!(error instanceof StrideError)) this.#parts.logger.error({ err: error }, `A ${type} call failed.`);
        call.fail(describeError(error));
      })
      .finally(() => this.#runs.delete(run));
    this.#runs.set(run, ended);
    // A download outlives a call that stops waiting for it.
    await Promise.race([ended, call.stopped.then(() => run.stop())]);
  }

  async close(): Promise<void> {
    for (const run of this.#runs.keys()) run.kill();
    await Promise.all(this.#runs.values());
  }
}
