import { Fault } from '../errors.ts';
import { any, Methods, optional } from '../values/methods.ts';
import { show } from '../values/text.ts';
import { HostObject } from '../values/value.ts';
import type { Value } from '../values/value.ts';
import { JavaClass } from './java-class.ts';

/** Each exception with the one that it extends. */
const PARENTS = new Map(
  Object.entries({
    'java.lang.Throwable': '',
    'java.lang.Error': 'Throwable',
    'java.lang.AssertionError': 'Error',
    'java.lang.Exception': 'Throwable',
    'java.text.ParseException': 'Exception',
    'java.lang.RuntimeException': 'Exception',
    'java.lang.ArithmeticException': 'RuntimeException',
    'java.lang.ClassCastException': 'RuntimeException',
    'java.lang.IllegalArgumentException': 'RuntimeException',
    'java.lang.IllegalStateException': 'RuntimeException',
    'java.lang.IndexOutOfBoundsException': 'RuntimeException',
    'java.lang.NullPointerException': 'RuntimeException',
    'java.lang.NumberFormatException': 'IllegalArgumentException',
    'java.lang.UnsupportedOperationException': 'RuntimeException',
    'java.time.format.DateTimeParseException': 'RuntimeException',
    'java.util.NoSuchElementException': 'RuntimeException',
    'java.util.regex.PatternSyntaxException': 'IllegalArgumentException',
    'groovy.json.JsonException': 'RuntimeException',
    'groovy.lang.MissingPropertyException': 'RuntimeException',
  }),
);

export function isKindOf(javaClass: string, wanted: string): boolean {
  const parent = [...PARENTS].find(([fullName]) => fullName.endsWith(`.${javaClass}`))?.[1];
  return parent !== undefined && (javaClass === wanted || isKindOf(parent, wanted));
}

/** What `new Exception(...)` gives, and what `catch` binds. */
export class JavaException extends HostObject {
  readonly typeName: string;
  readonly fault: Fault;

  constructor(fault: Fault) {
    super();
    this.typeName = fault.javaClass;
    this.fault = fault;
  }

  override call(name: string, args: Value[]): Value | undefined {
    return METHODS.call(this.fault, name, args);
  }

  override toString(): string {
    return `${this.typeName}: ${this.fault.message}`;
  }
}

const METHODS = new Methods<Fault>((define) => define('getMessage', [], (fault) => fault.message));

export function exceptionClasses(): JavaClass[] {
  return [...PARENTS.keys()].map((fullName) => {
    const name = fullName.slice(fullName.lastIndexOf('.') + 1);
    return new JavaClass(fullName, (define) =>
      define(
        'new',
        [optional(any), optional(any)],
        (_, message = name) => new JavaException(new Fault(show(message), name)),
      ),
    );
  });
}
