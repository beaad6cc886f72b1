import { counted, type Paint, printable } from '../host.ts';
import type { CheckResult } from './examine.ts';
import type { StepResult } from './trial.ts';

const COLOUR = { ok: 'green', warning: 'yellow', error: 'red', skipped: 'dim' } as const;
const INDENT = ' '.repeat(9);

const heading = (status: keyof typeof COLOUR, text: string, paint: Paint): string =>
  `${paint(COLOUR[status], status.padEnd(INDENT.length))}${printable(text)}`;

export function checkLines(checks: readonly CheckResult[], paint: Paint): string[] {
  const count = (level: string) =>
    checks.flatMap(({ findings }) => findings).filter((each) => each.level === level).length;
  const skipped = checks.filter(({ status }) => status === 'skipped').length;
  return [
    ...checks.flatMap(({ name, status, reason, findings }) => [
      heading(status, reason ? `${name}: ${reason}` : name, paint),
      ...findings.flatMap(({ level, where, problem, effect, fix }) => [
        `${INDENT}${paint(COLOUR[level], '-')} ${printable([`${where}:`, problem, effect].filter(Boolean).join(' '))}`,
        `${INDENT}  ${paint('dim', 'Fix:')} ${printable(fix)}`,
      ]),
    ]),
    '',
    `${counted(count('error'), 'error')}, ${counted(count('warning'), 'warning')}${skipped ? `, ${counted(skipped, 'check')} skipped` : ''}.`,
  ];
}

export const stepLines = (steps: readonly StepResult[], paint: Paint): string[] =>
  steps.flatMap(({ step, status, seconds, detail, fix }) => [
    heading(status, `${step} (${seconds}s): ${detail}`, paint),
    ...(fix ? [`${INDENT}${paint('dim', 'Fix:')} ${printable(fix)}`] : []),
  ]);
