import type { ScalarRule } from '@stride/config';

const digits = (text: string) => text.replaceAll('_', '');
const signed = (text: string, value: number) => (text.startsWith('-') ? -value : value);

/** Step reads unquoted values much as YAML 1.1 does, and keywords must get the same inputs here. */
export const STEP_SCALARS: ScalarRule[] = [
  [/^(yes|Yes|YES|on|On|ON)$/, () => true],
  [/^(no|No|NO|off|Off|OFF)$/, () => false],
  [/^[-+]?0[0-7_]+$/, (text) => parseInt(digits(text), 8)],
  [/^[-+]?0(\d+|o[0-7]+)$/, (text) => text],
  [/^[-+]?0(b[01_]+|x[\da-fA-F_]+)$/, (text) => signed(text, Number(digits(text.replace(/^[-+]/, ''))))],
  [/^[-+]?[1-9]\d*_[\d_]*(\.[\d_]*)?$/, (text) => Number(digits(text))],
];
