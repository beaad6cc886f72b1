import { ClassProblem } from '../../../model/input-error.ts';

/** EC2 allows 50, and Joiner adds up to 10 of its own. */
const MAX_TAGS = 40;

function faultIn(key: string, value: string): string | undefined {
  if (/^(aws:|joiner\.sh\/)/i.test(key)) return 'Keys under "aws:" and "joiner.sh/" are reserved.';
  if (key.length > 128) return 'EC2 takes keys of up to 128 characters.';
  return value.length > 256 ? 'EC2 takes values of up to 256 characters.' : undefined;
}

/** Throws for tags that would fail every launch. */
export function checkTags(tags: Readonly<Record<string, string>> | undefined, object: string): void {
  const entries = Object.entries(tags ?? {});
  const refuse = (field: string, problem: string, fix: string) =>
    new ClassProblem('TagValidationFailed', { where: `${object}: ${field}`, problem, fix });
  if (entries.length > MAX_TAGS) {
    const problem = `With Joiner's own, ${entries.length} tags would pass EC2's limit of 50.`;
    throw refuse('spec.tags', problem, `Keep ${MAX_TAGS} at most.`);
  }
  for (const [key, value] of entries) {
    const problem = faultIn(key, value);
    if (problem) throw refuse(`spec.tags[${JSON.stringify(key)}]`, problem, 'Change or remove the tag.');
  }
}
