import path from 'node:path';
import { isInside } from '@stride/system';

/**
 * Whether a link leads to a place inside `root`, existing or not. A `..` after a name could climb out through another
 * link, so it is allowed only at the start.
 */
export function linkStaysInside(root: string, link: string, target: string): boolean {
  const climbsLate = target
    .replace(/^(\.\.?(\/+|$))*/, '')
    .split(/[/\\]/)
    .includes('..');
  return !climbsLate && !path.isAbsolute(target) && isInside(root, path.resolve(path.dirname(link), target));
}
