import type { Problem } from '@stride/config';
import type { Keyword } from './keyword.ts';
import type { Plan } from './plan.ts';
import type { PackageFiles } from './reading/package-files.ts';
import type { Parameter } from './reading/parameters.ts';
import type { Schedule } from './reading/schedules.ts';
import type { Secrets } from './secrets/secrets.ts';

export interface AutomationPackage extends PackageFiles {
  name: string;
  keywords: Map<string, Keyword>;
  plans: Plan[];
  /** The first plan of each name. */
  plansByName: Map<string, Plan>;
  /** What every plan has beside its name. A deployment can give some. */
  planAttributes: Record<string, string>;
  parameters: Parameter[];
  /** They take effect on deployment only. */
  schedules: Schedule[];
  /** Its protected parameters. Runs add the protected data that they read. */
  secrets: Secrets;
  warnings: Problem[];
}
