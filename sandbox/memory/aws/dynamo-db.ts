import { AwsError, type Service } from '../../aws/call.ts';
import { jsonService } from '../../aws/json-protocol.ts';
import { holds, type Item, invalid, type Placeholders, updated } from './expression.ts';

const MAX_ITEM_BYTES = 400 * 1024;
const WRITE_UNIT_BYTES = 1024;
const READ_UNIT_BYTES = 4096;

interface Input extends Placeholders {
  readonly Key: Item;
  readonly Item: Item;
  readonly ConsistentRead?: boolean;
  readonly ConditionExpression?: string;
  readonly KeyConditionExpression?: string;
  readonly FilterExpression?: string;
  readonly UpdateExpression?: string;
  readonly ProjectionExpression?: string;
  readonly ReturnValues?: string;
}

interface Slot {
  readonly now?: Item;
  readonly before?: Item;
}

const bytesOf = (item: Item | undefined): number => JSON.stringify(item ?? {}).length;

function checkPlaceholders(input: Input): void {
  const { ConditionExpression, KeyConditionExpression, FilterExpression, UpdateExpression } = input;
  const text = [
    ConditionExpression,
    KeyConditionExpression,
    FilterExpression,
    UpdateExpression,
    input.ProjectionExpression,
  ];
  const used = new Set(text.join(' ').match(/[#:]\w+/g));
  const unused = Object.keys({ ...input.ExpressionAttributeNames, ...input.ExpressionAttributeValues }).find(
    (placeholder) => !used.has(placeholder),
  );
  if (unused) throw invalid(`${unused} is given but not used`);
}

/** One table keyed by `pk` and `sk`. Like the real one, it goes on returning items whose TTL has passed. */
export class DynamoDb {
  /** What on-demand billing would count. */
  readonly units = { read: 0, write: 0 };
  /** Asked on each read that does not insist on consistency. */
  isStale = (): boolean => false;
  readonly #partitions = new Map<string, Map<string, Slot>>();

  readonly service: Service = jsonService({
    GetItem: (input: Input) => ({ Item: this.#read(input, [this.#slot(input.Key)])[0] }),
    Query: (input: Input) => this.#query(input),
    PutItem: (input: Input) => this.#write(input, input.Item, () => input.Item),
    DeleteItem: (input: Input) => this.#write(input, input.Key, () => undefined),
    UpdateItem: (input: Input) =>
      this.#write(input, input.Key, (item) => updated(input.UpdateExpression ?? '', input, item ?? input.Key)),
  });

  get items(): Item[] {
    return [...this.#partitions.values()].flatMap((slots) => [...slots.values()].flatMap(({ now }) => now ?? []));
  }

  empty(): void {
    this.#partitions.clear();
  }

  #slot({ pk, sk }: Item): Slot {
    if (!pk?.S || !sk?.S) throw invalid('A key needs a pk and an sk, neither of them empty');
    return this.#partitions.get(pk.S)?.get(sk.S) ?? {};
  }

  #read(input: Input, slots: readonly Slot[]): Item[] {
    const isStale = !input.ConsistentRead && this.isStale();
    const items = slots.flatMap((slot) => (isStale ? slot.before : slot.now) ?? []);
    const wanted = items.filter((item) => holds(input.KeyConditionExpression, input, item));
    const bytes = wanted.reduce((total, item) => total + bytesOf(item), 0);
    this.units.read += Math.max(1, Math.ceil(bytes / READ_UNIT_BYTES)) * (input.ConsistentRead ? 1 : 0.5);
    return wanted;
  }

  #query(input: Input): object {
    checkPlaceholders(input);
    const placeholder = /=\s*(:\w+)/.exec(input.KeyConditionExpression ?? '')?.[1] ?? '';
    const partition = this.#partitions.get(input.ExpressionAttributeValues?.[placeholder]?.S ?? '') ?? [];
    const slots = [...partition].sort(([a], [b]) => (a < b ? -1 : 1)).map(([, slot]) => slot);
    const Items = this.#read(input, slots).filter((item) => holds(input.FilterExpression, input, item));
    return { Items, Count: Items.length };
  }

  #write(input: Input, key: Item, change: (item: Item | undefined) => Item | undefined): object {
    checkPlaceholders(input);
    const before = this.#slot(key).now;
    const allowed = holds(input.ConditionExpression, input, before);
    const now = allowed ? change(before) : before;
    const bytes = Math.max(bytesOf(before), bytesOf(now));
    if (bytes > MAX_ITEM_BYTES) throw invalid('The item is larger than 400 KB');
    this.units.write += Math.ceil(bytes / WRITE_UNIT_BYTES);
    if (!allowed) throw new AwsError('ConditionalCheckFailedException', 'The conditional request failed');
    const [pk = '', sk = ''] = [key.pk?.S, key.sk?.S];
    this.#partitions.set(pk, (this.#partitions.get(pk) ?? new Map()).set(sk, { now, before }));
    const { ReturnValues: returns = 'NONE' } = input;
    return { Attributes: returns === 'NONE' ? undefined : returns.endsWith('NEW') ? now : before };
  }
}
