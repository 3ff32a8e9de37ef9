const FORBIDDEN = /[/\\:*?"<>|\p{Cc}]|[. ]$|^$/gu;
const DEVICE = /^(?=(con|prn|aux|nul|com\d|lpt\d) *(\.|$))/i;

/** One part of a path that every system takes, Windows included, and that leads into no other folder. */
export function portableName(name: string): string {
  return name.replace(FORBIDDEN, '_').replace(DEVICE, '_');
}
