// What a worker process runs first. Compiling `main.ts` would be a twentieth of a short session.
import { loadBundle } from '@stride/system';

loadBundle('worker-main');
