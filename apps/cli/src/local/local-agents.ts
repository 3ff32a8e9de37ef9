import { calledKeywords, filesOf } from '@stride/automation-package';
import type { AgentKeyword, AutomationPackage, KeywordFiles, RunnablePlan } from '@stride/automation-package';
import { agentTypeOf, describeError, InputError } from '@stride/protocol';
import type { AgentRef } from '@stride/protocol';
import type { Options } from '../options/options.ts';
import { LocalAgent } from './local-agent.ts';
import type { LocalAgentOptions } from './local-agent.ts';
import { chooseProvider } from './providers/choose-provider.ts';
import type { OwnAgentOptions } from './providers/own-agent.ts';

interface Parts {
  options: Options;
  own: OwnAgentOptions;
  files: KeywordFiles;
  agent: Omit<LocalAgentOptions, 'type' | 'provider'>;
}

/** An agent type that cannot be had, and a sentence on what to do about it. */
type Lack = readonly [type: string, remedy: string];

/** The agents of a local run: one of each type, for all plans. */
export class LocalAgents {
  readonly #parts: Parts;
  readonly #agents = new Map<string, LocalAgent>();
  /** Keyword types and agent types that have been found to go together on this machine. */
  readonly #served = new Set<string>();

  constructor(parts: Parts) {
    this.#parts = parts;
  }

  /** Throws, naming all that is missing, unless this machine can serve every keyword that the plans call by name. */
  async require(automationPackage: AutomationPackage, plans: RunnablePlan[]): Promise<void> {
    const lacks: Lack[] = [];
    for (const keyword of calledKeywords(automationPackage, ...plans))
      lacks.push(...(await this.#lacksOf(keyword, agentTypeOf(keyword, keyword.routing))));
    throwIfAny(lacks);
  }

  /** Undefined when the agent is running already. */
  ensure(keyword: AgentKeyword, type: string): Promise<void> | undefined {
    if (this.#served.has(`${keyword.type} ${type}`)) return this.#agents.get(type)?.ensure();
    return this.#lacksOf(keyword, type).then((lacks) => {
      throwIfAny(lacks);
      return this.#agents.get(type)?.ensure();
    });
  }

  get(type: AgentRef['agentType']): LocalAgent | undefined {
    return this.#agents.get(type ?? '');
  }

  async stop(): Promise<void> {
    await Promise.all([...this.#agents.values()].map((agent) => agent.stop()));
  }

  async #lacksOf(keyword: AgentKeyword, type: string): Promise<Lack[]> {
    const { options, own, files, agent } = this.#parts;
    const lacks: Lack[] = [];
    const note = (error: unknown) => {
      if (!(error instanceof InputError)) throw error;
      lacks.push([type, describeError(error)]);
    };
    const provider = await chooseProvider(type, options, own).catch(note);
    if (provider && !this.#agents.has(type)) this.#agents.set(type, new LocalAgent({ ...agent, type, provider }));
    for (const file of filesOf(keyword)) if (file.isOfStep) await files.locate(file).catch(note);
    const tool = Object.keys(keyword.criteria).length > 0 && (await toolLackOf(keyword, options));
    if (tool) lacks.push([keyword.type.toLowerCase(), tool]);
    if (lacks.length === 0) this.#served.add(`${keyword.type} ${type}`);
    return lacks;
  }
}

/** For a keyword that asks more of an agent than its type, which only Stride's own agent offers. */
async function toolLackOf({ type }: AgentKeyword, options: Options): Promise<string | undefined> {
  if (options.text('localAgentNode'))
    return `${type} keywords run on Stride's own agent only. Remove --localAgentNode.`;
  return (await import('@stride/tool-keywords')).missingTool(type);
}

function throwIfAny(lacks: Lack[]): void {
  if (lacks.length === 0) return;
  const types = new Set(lacks.map(([type]) => type));
  const remedies = new Set(lacks.map(([, remedy]) => remedy));
  const headline = `This plan requires agent types which are not available for local execution: ${[...types].join(', ')}.`;
  throw new InputError('AGENT_NOT_AVAILABLE', [headline, ...remedies].join('\n'));
}
