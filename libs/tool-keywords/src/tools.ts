import { jmeter } from './jmeter/jmeter.ts';
import { k6 } from './k6/k6.ts';
import type { Tool } from './tool.ts';

export const TOOLS: readonly Tool[] = [k6, jmeter];

/** What to install, if this machine lacks the program that a keyword type runs through. */
export function missingTool(type: string): string | undefined {
  const tool = TOOLS.find((one) => one.type === type);
  return tool && !tool.locate(process.env) ? tool.howToInstall : undefined;
}
