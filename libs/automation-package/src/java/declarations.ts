import path from 'node:path';
import { packageAsJar } from '../keyword-types/general-script.ts';
import type { Reading } from '../reading/reading.ts';
import type { ClassOrigin, Declared } from './annotated.ts';
import { readResource, scanClassPath } from './class-path.ts';
import type { ClassPath } from './class-path.ts';

/** A second archive or folder, whose classes the package's Java keywords can use. */
export interface Library {
  file: string;
  shownAs: string;
}

/** What the classes of a package and of its library declare. A package without any loads nothing for it. */
export async function readClasses(
  reading: Reading,
  own: { classPath: ClassPath | undefined; shownAs: string },
  library: Library | undefined,
): Promise<Declared> {
  const ofLibrary = library && (await originOf(library));
  const classes = own.classPath?.annotated ?? [];
  if (classes.length === 0 && !ofLibrary) return { keywords: [], plans: [] };
  const origin = { classes, shownAs: own.shownAs, script: packageAsJar(reading.files), libraries: ofLibrary?.script };
  const { readAnnotated } = await import('./annotated.ts');
  return readAnnotated(
    reading,
    ofLibrary ? [origin, ofLibrary] : [origin],
    library && { ...library, read: (name) => readResource(library.file, name) },
  );
}

async function originOf({ file, shownAs }: Library): Promise<ClassOrigin> {
  const { annotated, hasClasses } = await scanClassPath(file, shownAs);
  // The agent loads the jars inside a file that ends in .zip, and the classes inside any other.
  const script = { path: path.resolve(file), packedAs: hasClasses ? 'library.jar' : 'library.zip' };
  // It looks for a keyword in the script file only, so for the library's own keywords that is the library.
  return { classes: annotated, shownAs, script, libraries: undefined };
}
