import { nearest, suggest } from '@stride/protocol';
import { Fault, SERVER_OBJECTS } from '../errors.ts';
import { classNamed } from '../library/classes.ts';
import { JavaObject } from '../library/java-class.ts';
import type { JavaClass } from '../library/java-class.ts';
import type { Node, NodeOf } from '../syntax/tree.ts';
import { any, Methods, text } from '../values/methods.ts';
import type { Value } from '../values/value.ts';
import type { Code, Compiler, Run } from './compiler.ts';

export function compileName({ name, at }: NodeOf<'name'>, compiler: Compiler): Code {
  const local = compiler.local(name);
  if (local) return local.read;
  if (name === 'binding') return ({ run }) => new Binding(run);
  if (!compiler.assignedNames.has(name)) compiler.variableNames.add(name);
  // A plan's variable goes first, so that a parameter may be called Date or Locale.
  const javaClass = /^[A-Z]/.test(name) ? classNamed(name) : undefined;
  if (javaClass) compiler.variableNames.delete(name);
  return ({ run }) => {
    run.at = at;
    const value = lookUp(run, name);
    return value === undefined ? (javaClass ?? unknownVariable(run, name)) : value;
  };
}

function lookUp({ assigned, variables }: Run, name: string): Value | undefined {
  return assigned?.has(name) ? assigned.get(name) : variables.get(name);
}

export function assign(run: Run, name: string, value: Value): Value {
  (run.assigned ??= new Map()).set(name, value);
  return value;
}

const namesIn = (run: Run) => [...(run.variables.names?.() ?? []), ...(run.assigned?.keys() ?? [])];

function unknownVariable(run: Run, name: string): never {
  const similar = nearest(name, namesIn(run));
  const hint = similar ? `Did you mean '${similar}'?` : `If it is optional, test binding.hasVariable('${name}').`;
  const problem = SERVER_OBJECTS.has(name)
    ? `'${name}' belongs to Step's server, and is not supported.`
    : `There is no variable '${name}'. ${hint}`;
  throw new Fault(problem, 'MissingPropertyException');
}

class Binding extends JavaObject<Run> {
  constructor(run: Run) {
    super('Binding', BINDING_METHODS, run);
  }

  override get(name: string): Value | undefined {
    return name === 'variables' ? undefined : this.call('getVariable', [name]);
  }

  override set(name: string, value: Value): boolean {
    return assign(this.state, name, value) === value;
  }
}

const BINDING_METHODS = new Methods<Run>((define) => {
  const has = (run: Run, name: string) =>
    run.assigned?.has(name) || (run.variables.has?.(name) ?? lookUp(run, name) !== undefined);
  define('hasVariable', [text], has);
  define('getVariable getProperty', [text], (run, name) =>
    has(run, name) ? (lookUp(run, name) ?? null) : unknownVariable(run, name));
  define('setVariable setProperty', [text, any], (run, name, value) => (assign(run, name, value), null));
  define('getVariables', [], (run) => new VariableMap(run));
});

/** `binding.variables`. It reads only the variables asked for, since reading a protected one may be refused. */
class VariableMap extends JavaObject<Run> {
  constructor(run: Run) {
    super('Map', BINDING_METHODS, run);
  }

  override get(name: string): Value {
    return lookUp(this.state, name) ?? null;
  }

  override call(name: string, args: Value[]): Value | undefined {
    const [key, fallback = null] = args;
    if (name === 'keySet' && args.length === 0) return new Set(namesIn(this.state));
    if (typeof key !== 'string') return undefined;
    if (name === 'containsKey') return super.call('hasVariable', args);
    if (name !== 'get' && name !== 'getOrDefault') return undefined;
    return super.call('hasVariable', [key]) ? this.get(key) : fallback;
  }

  override contents(): Map<Value, Value> {
    return new Map(namesIn(this.state).map((name) => [name, this.get(name)]));
  }
}

/** Classes that Groovy knows without an import, and that no plan would take as a variable's name. */
const UNSUPPORTED_CLASSES =
  /^(?:Calendar|GregorianCalendar|Character|Byte|Short|Class|ClassLoader|Runtime|Thread|ProcessBuilder|Eval|GroovyShell|Files|Paths|InetAddress|Objects|Optional|Duration|Period|YearMonth|DayOfWeek|TimeUnit|TimeCategory|Collectors|NumberFormat|StringUtils)$/;
const QUALIFIED = /^(?:(?:javax?|jakarta|groovy)|(?:org|com|ch|io|net|step)\.[a-z]\w*)(?:\.[a-z]\w*)*\.[A-Z]\w*$/;

/** The class that the target of a call or property names, if it does. One that is not supported is refused. */
export function classAt(target: Node, compiler: Compiler): JavaClass | undefined {
  let [path, node] = ['', target];
  for (
    let parts = 0;
    parts < 9 && node.kind === 'property' && node.name.kind === 'literal' && typeof node.name.value === 'string';
    parts++
  ) {
    [path, node] = [`.${node.name.value}${path}`, node.target];
  }
  if (node.kind !== 'name' || compiler.local(node.name) || compiler.assignedNames.has(node.name)) return undefined;
  const name = node.name + path;
  const javaClass = /(?:^|\.)[A-Z]\w*$/.test(name) ? classNamed(name) : undefined;
  if (!javaClass && (UNSUPPORTED_CLASSES.test(name) || QUALIFIED.test(name)))
    compiler.refuse(`The class '${name}'`, node.at);
  return javaClass;
}

export function checkStaticMethod(javaClass: JavaClass, name: string, at: number, compiler: Compiler): void {
  if (javaClass.methods.has(name)) return;
  if (name === 'new') compiler.refuse(`new ${javaClass.typeName}()`, at);
  const others = javaClass.methods.names().filter((other) => other !== 'new');
  compiler.refuse(
    `${javaClass.typeName}.${name}()`,
    at,
    others.length > 0 ? suggest(name, others, 'supported methods') : '',
  );
}
