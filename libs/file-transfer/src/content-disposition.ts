export interface ServedAs {
  /** Only ever shown or compared; never used as a path. */
  name: string;
  isDirectory: boolean;
}

/** Step's readers need exactly this spelling, and a plain name without quotes. */
export function formatDisposition({ name, isDirectory }: ServedAs): string {
  return `attachment; filename = ${plainName(name)}; type = ${isDirectory ? 'dir' : 'file'}`;
}

/** A name that is safe in a header, a URL and a folder. */
export function plainName(name: string): string {
  return name.replace(/[^\w.-]/g, '_');
}

export function parseDisposition(header: string): ServedAs {
  const name = /filename\s*=\s*"?([^;"]*)/.exec(header)?.[1]?.trim();
  return { name: name ?? '', isDirectory: /;\s*type\s*=\s*dir/.test(header) };
}
