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

const known = new Map<string, readonly string[]>();

/** Last first. */
function tokensOf(text: string): readonly string[] {
  const tokens = known.get(text) ?? text.match(/[#:]?\w+|<>|<=|>=|\S/g)?.reverse() ?? [];
  known.set(text, tokens);
  return tokens;
}

/** Reads one of DynamoDB's conditions, over top-level attributes, and works it out for one item as it goes. */
class Reader {
  readonly #tokens: string[];
  readonly #given: Placeholders;
  readonly #item: Item;

  constructor(text: string, given: Placeholders, item: Item) {
    this.#tokens = [...tokensOf(text)];
    this.#given = given;
    this.#item = item;
  }

  condition(): boolean {
    let holds = this.#conjunction();
    while (this.#take('OR')) holds = this.#conjunction() || holds;
    return holds;
  }

  #conjunction(): boolean {
    let holds = this.#test();
    while (this.#take('AND')) holds = this.#test() && holds;
    return holds;
  }

  #test(): boolean {
    if (this.#take('NOT')) return !this.#test();
    if (this.#tokens.at(-1) === '(') return this.#inBrackets(() => this.condition());
    if (this.#take('attribute_exists')) return this.#arguments()[0] !== undefined;
    if (this.#take('attribute_not_exists')) return this.#arguments()[0] === undefined;
    if (this.#take('begins_with')) {
      const [text, prefix] = this.#arguments();
      return text?.S?.startsWith(prefix?.S ?? '') ?? false;
    }
    const [left, sign, right] = [this.#operand(), this.#next(), this.#operand()];
    const test = TESTS[sign];
    if (!test) throw invalid(`Syntax error near ${sign}`);
    return test(compare(left, right));
  }

  #operand(): Attribute | undefined {
    if (!this.#tokens.at(-1)?.startsWith(':')) return this.#item[this.#name()];
    const token = this.#next();
    const value = this.#given.ExpressionAttributeValues?.[token];
    if (!value) throw invalid(`${token} is not defined`);
    return value;
  }

  #arguments(): (Attribute | undefined)[] {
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

  #name(): string {
    const token = this.#next();
    if (RESERVED.test(token)) throw invalid(`${token} is a reserved word`);
    const name = token.startsWith('#') ? this.#given.ExpressionAttributeNames?.[token] : token;
    if (!name) throw invalid(`${token} is not defined`);
    return name;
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

export const holds = (expression: string | undefined, given: Placeholders, item: Item = {}): boolean =>
  expression === undefined || new Reader(expression, given, item).condition();
