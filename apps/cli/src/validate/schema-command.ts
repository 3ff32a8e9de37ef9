import { packageJsonSchema } from '@stride/automation-package';
import type { Terminal } from '@stride/reports';

/** `stride ap schema`. */
export async function schemaCommand(terminal: Terminal): Promise<void> {
  terminal.print(JSON.stringify(await packageJsonSchema(), null, 2));
}
