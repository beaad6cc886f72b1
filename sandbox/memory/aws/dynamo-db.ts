import { memo } from '../../../shared/model/memo.ts';
import { AwsError, type Service } from '../../aws/call.ts';
import { jsonService } from '../../aws/json-protocol.ts';
import { holds, type Item, invalid, type Placeholders } from './expression.ts';

const MAX_ITEM_BYTES = 400 * 1024;
const WRITE_UNIT_BYTES = 1024;
const READ_UNIT_BYTES = 4096;

interface Input extends Placeholders {
  readonly Key: Item;
  readonly Item: Item;
  readonly ConsistentRead?: boolean;
  readonly ConditionExpression?: string;
  readonly KeyConditionExpression?: string;
}

interface Slot {
  readonly now?: Item;
  readonly before?: Item;
}

const present = (items: readonly (Item | undefined)[]): Item[] => items.filter((item) => item !== undefined);

function bytesOf(item: Item | undefined): number {
  let bytes = 0;
  for (const name in item) bytes += name.length + (item[name]?.S ?? item[name]?.N ?? JSON.stringify(item[name])).length;
  return bytes;
}

const placeholdersIn = new Map<string, ReadonlySet<string>>();

function checkPlaceholders(input: Input): void {
  const text = input.ConditionExpression ?? input.KeyConditionExpression ?? '';
  const used = memo(placeholdersIn, text, () => new Set(text.match(/[#:]\w+/g)));
  const unused = Object.keys({ ...input.ExpressionAttributeNames, ...input.ExpressionAttributeValues }).find(
    (placeholder) => !used.has(placeholder),
  );
  if (unused) throw invalid(`${unused} is given but not used`);
}

/** One table keyed by `pk` and `sk`. Like the real one, it goes on returning items whose TTL has passed. */
export class DynamoDb {
  /** What on-demand billing would count. */
  readonly units = { read: 0, write: 0 };
  /** Each in the order of its sort keys. */
  readonly #partitions = new Map<string, Map<string, Slot>>();

  readonly operations: Readonly<Record<string, (input: Input) => object>> = {
    GetItem: (input: Input) => ({ Item: this.#read(input, [this.#slot(input.Key)])[0] }),
    Query: (input: Input) => this.#query(input),
    PutItem: (input: Input) => this.#write(input, input.Item, input.Item),
    DeleteItem: (input: Input) => this.#write(input, input.Key, undefined),
  };
  readonly service: Service = jsonService(this.operations);

  get items(): Item[] {
    return [...this.#partitions.values()].flatMap((slots) => present([...slots.values()].map(({ now }) => now)));
  }

  empty(): void {
    this.#partitions.clear();
  }

  #slot({ pk, sk }: Item): Slot {
    if (!pk?.S || !sk?.S) throw invalid('A key needs a pk and an sk, neither of them empty');
    return this.#partitions.get(pk.S)?.get(sk.S) ?? {};
  }

  #read(input: Input, slots: readonly Slot[]): Item[] {
    // A read that does not insist on consistency always gets the worst that it may.
    const items = present(slots.map((slot) => (input.ConsistentRead ? slot.now : slot.before)));
    const wanted = items.filter((item) => holds(input.KeyConditionExpression, input, item));
    const bytes = wanted.reduce((total, item) => total + bytesOf(item), 0);
    this.units.read += Math.max(1, Math.ceil(bytes / READ_UNIT_BYTES)) * (input.ConsistentRead ? 1 : 0.5);
    return wanted;
  }

  #query(input: Input): object {
    checkPlaceholders(input);
    const placeholder = /=\s*(:\w+)/.exec(input.KeyConditionExpression ?? '')?.[1] ?? '';
    const partition = this.#partitions.get(input.ExpressionAttributeValues?.[placeholder]?.S ?? '');
    const Items = this.#read(input, [...(partition?.values() ?? [])]);
    return { Items, Count: Items.length };
  }

  #write(input: Input, key: Item, wanted: Item | undefined): object {
    checkPlaceholders(input);
    const before = this.#slot(key).now;
    const allowed = holds(input.ConditionExpression, input, before);
    const now = allowed ? wanted : before;
    const bytes = Math.max(bytesOf(before), bytesOf(now));
    if (bytes > MAX_ITEM_BYTES) throw invalid('The item is larger than 400 KB');
    this.units.write += Math.ceil(bytes / WRITE_UNIT_BYTES);
    if (!allowed) throw new AwsError('ConditionalCheckFailedException', 'The conditional request failed');
    const [pk = '', sk = ''] = [key.pk?.S, key.sk?.S];
    const slots = memo(this.#partitions, pk, () => new Map<string, Slot>());
    const isNew = !slots.has(sk);
    slots.set(sk, { now, before });
    if (isNew) this.#partitions.set(pk, new Map([...slots].sort(([a], [b]) => (a < b ? -1 : 1))));
    return {};
  }
}
