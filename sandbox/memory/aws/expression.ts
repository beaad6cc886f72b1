import { memo } from '../../../shared/model/memo.ts';
import { AwsError } from '../../aws/call.ts';
import { isSame } from '../kube/merge-patch.ts';

export interface Attribute {
  readonly S?: string;
  readonly N?: string;
  readonly [type: string]: unknown;
}
export type Item = Readonly<Record<string, Attribute>>;

export interface Placeholders {
  readonly ExpressionAttributeNames?: Readonly<Record<string, string>>;
  readonly ExpressionAttributeValues?: Item;
}

/** The reserved words that an attribute is likeliest to be called. DynamoDB has over 500. */
const RESERVED =
  /^(at|by|count|data|end|hour|key|last|lease|name|next|owner|source|start|state|status|time|timestamp|token|ttl|type|until|value)$/i;

const TESTS: Readonly<Record<string, (order: number) => boolean>> = {
  '=': (order) => order === 0,
  '<>': (order) => order !== 0,
  '<': (order) => order < 0,
  '<=': (order) => order <= 0,
  '>': (order) => order > 0,
  '>=': (order) => order >= 0,
};

export const invalid = (message: string): AwsError => new AwsError('ValidationException', message);

/** NaN when the two cannot be ordered. */
function compare(a: Attribute | undefined, b: Attribute | undefined): number {
  if (a?.N !== undefined && b?.N !== undefined) return Number(a.N) - Number(b.N);
  if (a?.S !== undefined && b?.S !== undefined) return Number(a.S > b.S) - Number(a.S < b.S);
  return a !== undefined && isSame(a, b) ? 0 : Number.NaN;
}

type Test = (item: Item, given: Placeholders) => boolean;
type Operand = (item: Item, given: Placeholders) => Attribute | undefined;

/** Reads one of DynamoDB's conditions, over top-level attributes. Both sides of an AND or an OR are always worked out. */
class Reader {
  /** Last first. */
  readonly #tokens: string[];

  constructor(text: string) {
    this.#tokens = text.match(/[#:]?\w+|<>|<=|>=|\S/g)?.reverse() ?? [];
  }

  condition(): Test {
    const left = this.#conjunction();
    if (!this.#take('OR')) return left;
    const right = this.condition();
    return (item, given) => [left(item, given), right(item, given)].includes(true);
  }

  #conjunction(): Test {
    const left = this.#test();
    if (!this.#take('AND')) return left;
    const right = this.#conjunction();
    return (item, given) => ![left(item, given), right(item, given)].includes(false);
  }

  #test(): Test {
    if (this.#take('NOT')) {
      const inner = this.#test();
      return (item, given) => !inner(item, given);
    }
    if (this.#tokens.at(-1) === '(') return this.#inBrackets(() => this.condition());
    const exists = this.#take('attribute_exists');
    if (exists || this.#take('attribute_not_exists')) {
      const [attribute] = this.#arguments();
      return (item, given) => (attribute?.(item, given) !== undefined) === exists;
    }
    if (this.#take('begins_with')) {
      const [text, prefix] = this.#arguments();
      return (item, given) => text?.(item, given)?.S?.startsWith(prefix?.(item, given)?.S ?? '') ?? false;
    }
    const [left, sign, right] = [this.#operand(), this.#next(), this.#operand()];
    const test = TESTS[sign];
    if (!test) throw invalid(`Syntax error near ${sign}`);
    return (item, given) => test(compare(left(item, given), right(item, given)));
  }

  #operand(): Operand {
    const token = this.#next();
    const defined = <Value>(value: Value | undefined): Value => {
      if (!value) throw invalid(`${token} is not defined`);
      return value;
    };
    if (token.startsWith(':')) return (_, given) => defined(given.ExpressionAttributeValues?.[token]);
    if (token.startsWith('#')) return (item, given) => item[defined(given.ExpressionAttributeNames?.[token])];
    if (RESERVED.test(defined(token))) throw invalid(`${token} is a reserved word`);
    return (item) => item[token];
  }

  #arguments(): Operand[] {
    return this.#inBrackets(() => {
      const values = [this.#operand()];
      while (this.#take(',')) values.push(this.#operand());
      return values;
    });
  }

  #inBrackets<Result>(read: () => Result): Result {
    const [open, result, close] = [this.#next(), read(), this.#next()];
    if (open !== '(' || close !== ')') throw invalid('Syntax error: unmatched bracket');
    return result;
  }

  #next(): string {
    return this.#tokens.pop() ?? '';
  }

  #take(word: string): boolean {
    if (this.#tokens.at(-1) !== word) return false;
    this.#tokens.pop();
    return true;
  }
}

const tests = new Map<string, Test>();

export const holds = (expression: string | undefined, given: Placeholders, item: Item = {}): boolean =>
  expression === undefined || memo(tests, expression, () => new Reader(expression).condition())(item, given);
