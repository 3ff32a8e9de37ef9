/** The start and the end of a text that is too long. */
export function clip(text: string, maxLength: number): string {
  if (text.length <= maxLength) return text;
  const half = maxLength / 2;
  const clipped = `${text.slice(0, half)} [${text.length - maxLength} characters left out] ${text.slice(-half)}`;
  // A slice would keep the whole text alive, and may end in half a character.
  return Buffer.from(clipped).toString();
}

export function round(ms: number): number {
  return Math.round(ms * 100) / 100;
}
