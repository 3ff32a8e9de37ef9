import { HostObject, JsonView } from '@stride/expressions';
import type { Value } from '@stride/expressions';
import type { Attachment } from '@stride/protocol';
import type { Step } from '../step.ts';

/** An object whose properties can also be read as Java's getters, as in `getStatus()`. */
abstract class Bean extends HostObject {
  override call(name: string, args: Value[]): Value | undefined {
    const [, first, rest] = (args.length === 0 && /^get([A-Z])(.*)/.exec(name)) || [];
    return first === undefined ? undefined : this.get(first.toLowerCase() + rest);
  }
}

class Properties extends Bean {
  readonly typeName: string;
  readonly #properties: Map<string, Value>;

  constructor(typeName: string, properties: Record<string, Value>) {
    super();
    this.typeName = typeName;
    this.#properties = new Map(Object.entries(properties));
  }

  override get(name: string): Value | undefined {
    return this.#properties.get(name);
  }
}

export class AttachmentValue extends Properties {
  readonly attachment: Attachment;

  constructor(attachment: Attachment) {
    super('Attachment', { name: attachment.name, mimeType: attachment.mimeType ?? null });
    this.attachment = attachment;
  }
}

/** What `report`, `currentReport` and `callReport` hold. */
export class StepReport extends Bean {
  readonly typeName = 'ReportNode';
  readonly #step: Step;

  constructor(step: Step) {
    super();
    this.#step = step;
  }

  override get(name: string): Value | undefined {
    const step = this.#step;
    const { call, failure } = step;
    const output = call?.record.output;
    switch (name) {
      case 'id':
        return step.reportId;
      case 'executionID':
        return step.context.execution.id;
      case 'name':
        return step.name;
      case 'status':
        return step.status ?? (call ? call.status : 'RUNNING');
      case 'duration':
        return Math.round(step.durationMs ?? call?.record.durationMs ?? 0);
      case 'error': {
        const error = output?.error ?? (failure && { msg: failure.message, type: errorTypeOf(step) });
        return error ? new Properties('Error', { msg: error.msg, type: error.type }) : null;
      }
      case 'attachments':
        return (call?.shown.output.attachments ?? []).map((attachment) => new AttachmentValue(attachment));
      case 'measures':
        return (output?.measures ?? []).map(
          (one) => new Properties('Measure', { name: one.name, duration: BigInt(Math.round(one.duration)) }),
        );
      case 'input':
        return call ? JSON.stringify(call.shown.input) : null;
      case 'output':
        return output?.payload ? JSON.stringify(output.payload) : null;
      case 'outputObject':
        return output?.payload ? new JsonView(output.payload, 'output') : null;
      default:
        return undefined;
    }
  }
}

function errorTypeOf({ status }: Step): string {
  return status === 'FAILED' ? 'BUSINESS' : 'TECHNICAL';
}

/** What `currentArtefact` holds. */
export function definitionOf({ node }: Step): Value {
  const attributes = new Map([['name', node.name]]);
  return new Properties('Artefact', { attributes, description: node.fields.description ?? null });
}
