import { agentSettings } from '../../apps/agent/src/settings.ts';
import { controllerSettings } from '../../apps/controller/src/settings.ts';
import { proxySettings } from '../../apps/grid-proxy/src/settings.ts';

export const SCHEMAS = { agent: agentSettings, proxy: proxySettings, controller: controllerSettings };
