export interface WrittenStep {
  text: string;
  /** Where it starts. */
  line: number;
  column: number;
  /** The `//` lines right above it. */
  comments: string[];
  /** Whether it began with `-`, and no line ended it with another. */
  isOpen: boolean;
}

/** One step for each line, except that a step may go from a line that starts with `-` to one that ends with it. */
export function splitSteps(content: string): WrittenStep[] {
  const steps: WrittenStep[] = [];
  let comments: string[] = [];
  content.split(/\r\n?|\n/).forEach((whole, index) => {
    const text = whole.trim();
    if (text.startsWith('//')) return void comments.push(text.slice(2).trim());
    let step = steps.at(-1);
    if (step?.isOpen) {
      step.text += ` ${text}`;
    } else if (text) {
      const isOpen = text.startsWith('-');
      step = { text: isOpen ? text.slice(1) : text, line: index + 1, column: whole.search(/\S/) + 1, comments, isOpen };
      steps.push(step);
    }
    if (step?.isOpen && text.endsWith('-') && step.text) [step.text, step.isOpen] = [step.text.slice(0, -1), false];
    comments = [];
  });
  return steps;
}
