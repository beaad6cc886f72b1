import type { Named } from '../../../shared/kube/kube.ts';
import { apiVersionOf, type Kind } from '../../../shared/model/kinds.ts';
import { type EpochMs, SECOND_MS, toTimestamp } from '../../../shared/model/time.ts';
import type { Clock } from '../../../shared/platform/clock.ts';
import type { Random } from '../random.ts';
import { ApiError } from './api-error.ts';
import { isSame, mergePatch } from './merge-patch.ts';
import { isDeleting, type Metadata, type Stored } from './objects.ts';

/** An object on its way in. */
export interface Draft {
  readonly metadata?: Partial<Metadata>;
  readonly spec?: unknown;
  readonly status?: unknown;
}

/** How the server treats one kind. */
export interface Resource<Item = Stored> extends Kind {
  /** Status is written apart from the rest. */
  readonly hasStatus?: boolean;
  /** The status that a new object gets, whatever it was sent with. */
  firstStatus?(draft: Draft): unknown;
  /** Fills in defaults, drops unknown fields, or throws. */
  admit?(object: Item, before: Item | undefined): Item;
  /** How long a deleted object stays for its own sake, finalizers apart. */
  graceSeconds?(object: Item, askedSeconds: number | undefined): number;
}

export interface Change<Item = Stored> {
  readonly type: 'ADDED' | 'MODIFIED' | 'DELETED';
  readonly object: Item;
  readonly before: Item | undefined;
  readonly revision: number;
  readonly at: EpochMs;
}

export interface Removal {
  readonly preconditions?: { readonly uid?: string; readonly resourceVersion?: string };
  readonly gracePeriodSeconds?: number;
}

/** What the tables of one server have in common. */
export interface Ledger {
  revision: number;
  readonly clock: Clock;
  readonly random: Random;
  onChange(table: Table, change: Change): void;
}

const keyOf = ({ name, namespace }: Named): string => (namespace ? `${namespace}/${name}` : name);

const withoutMetadata = ({ metadata: _metadata, status: _status, ...rest }: Stored<Draft>): object => rest;

/** Every object of one kind, with the rules that all kinds share: versions, generations, finalizers and grace. */
export class Table<Item extends Stored<unknown> = Stored> {
  resource: Resource<Item>;
  readonly #leaseTable: Ledger;
  readonly #items = new Map<string, Item>();
  readonly #listeners = new Set<(change: Change<Item>) => void>();

  constructor(resource: Resource<Item>, leaseTable: Ledger) {
    this.resource = resource;
    this.#leaseTable = leaseTable;
  }

  get(object: Named): Item | undefined {
    return this.#items.get(this.resource.namespaced ? keyOf({ namespace: 'default', ...object }) : object.name);
  }

  require(object: Named): Item {
    const item = this.get(object);
    if (item) return item;
    throw new ApiError('NotFound', `${this.#describe(object)} not found`, this.#details(object));
  }

  list(): Item[] {
    return [...this.#items.values()];
  }

  /** Gives the function that stops listening. */
  onChange(listener: (change: Change<Item>) => void): () => void {
    this.#listeners.add(listener);
    return () => this.#listeners.delete(listener);
  }

  /** A look-up that stays current. */
  indexBy(keysOf: (item: Item) => readonly (string | undefined)[]): (key: string) => Item[] {
    const groups = new Map<string | undefined, Map<string, Item>>();
    const add = (item: Item) => {
      for (const key of keysOf(item)) groups.set(key, (groups.get(key) ?? new Map()).set(item.metadata.uid, item));
    };
    this.#items.forEach(add);
    this.onChange(({ type, object, before }) => {
      if (before) for (const key of keysOf(before)) groups.get(key)?.delete(before.metadata.uid);
      if (type !== 'DELETED') add(object);
    });
    return (key) => [...(groups.get(key)?.values() ?? [])];
  }

  create(draft: Draft): Item {
    const { resource } = this;
    const { clock, random } = this.#leaseTable;
    const { generateName, name = generateName && generateName.slice(0, 58) + random.id(5) } = draft.metadata ?? {};
    if (!name) throw new ApiError('Invalid', `a ${resource.kind} needs a name or a generateName`);
    const metadata = {
      ...draft.metadata,
      name,
      namespace: resource.namespaced ? (draft.metadata?.namespace ?? 'default') : undefined,
      uid: random.uuid(),
      generation: 1,
      creationTimestamp: toTimestamp(clock.now()),
      deletionTimestamp: undefined,
    };
    if (this.get(metadata)) {
      throw new ApiError('AlreadyExists', `${this.#describe(metadata)} already exists`, this.#details(metadata));
    }
    const status = resource.hasStatus ? resource.firstStatus?.(draft) : draft.status;
    const object = { ...draft, apiVersion: apiVersionOf(resource), kind: resource.kind, metadata, status };
    return this.#write('ADDED', this.#admit(object, undefined), undefined);
  }

  /** Replaces the status alone, or everything else. A version or a UID in `draft` is a precondition. */
  update(named: Named, draft: Draft, part?: 'status'): Item {
    const before: Item & Draft = this.require(named);
    this.#check(before, draft.metadata);
    const next = this.#admit(part ? { ...before, status: draft.status } : this.#replacing(before, draft), before);
    if (isSame(next, before)) return before;
    const { finalizers = [], deletionGracePeriodSeconds, generation = 0 } = next.metadata;
    if (isDeleting(before) && finalizers.some((finalizer) => !before.metadata.finalizers?.includes(finalizer))) {
      throw new ApiError('Invalid', `${this.#describe(named)} is being deleted, so it takes no new finalizer`);
    }
    if (isDeleting(before) && finalizers.length === 0 && !deletionGracePeriodSeconds) {
      this.#write('DELETED', before, before);
      return next;
    }
    if (isSame(withoutMetadata(next), withoutMetadata(before))) return this.#write('MODIFIED', next, before);
    return this.#write('MODIFIED', { ...next, metadata: { ...next.metadata, generation: generation + 1 } }, before);
  }

  patch(named: Named, patch: object, part?: 'status'): Item {
    return this.update(named, mergePatch(this.require(named), patch) as Draft, part);
  }

  /** Gives the object as it is now, or as it last was. */
  delete(named: Named, { preconditions, gracePeriodSeconds }: Removal = {}): Item {
    const before = this.require(named);
    this.#check(before, preconditions);
    const { finalizers = [], deletionGracePeriodSeconds: earlierSeconds, deletionTimestamp } = before.metadata;
    const graceSeconds = this.resource.graceSeconds?.(before, gracePeriodSeconds) ?? 0;
    if (graceSeconds === 0 && finalizers.length === 0) return this.#write('DELETED', before, before);
    // A second delete can only shorten the wait, which still counts from the first.
    if (earlierSeconds !== undefined && graceSeconds >= earlierSeconds) return before;
    const firstAskedAt = deletionTimestamp
      ? Date.parse(deletionTimestamp) - (earlierSeconds ?? 0) * SECOND_MS
      : this.#leaseTable.clock.now();
    const metadata = {
      ...before.metadata,
      generation: (before.metadata.generation ?? 0) + (deletionTimestamp ? 0 : 1),
      deletionTimestamp: toTimestamp(firstAskedAt + graceSeconds * SECOND_MS),
      deletionGracePeriodSeconds: graceSeconds,
    };
    return this.#write('MODIFIED', { ...before, metadata }, before);
  }

  #replacing(before: Item & Draft, draft: Draft): object {
    const { labels, annotations, finalizers, ownerReferences } = draft.metadata ?? {};
    const unlessEmpty = <Value extends object>(value?: Value) =>
      value && Object.keys(value).length ? value : undefined;
    const metadata = {
      ...before.metadata,
      labels: unlessEmpty(labels),
      annotations: unlessEmpty(annotations),
      finalizers: unlessEmpty(finalizers),
      ownerReferences: unlessEmpty(ownerReferences),
    };
    const status = this.resource.hasStatus ? before.status : draft.status;
    return { ...draft, apiVersion: before.apiVersion, kind: before.kind, metadata, status };
  }

  #admit(object: object, before: Item | undefined): Item {
    return this.resource.admit?.(object as Item, before) ?? (object as Item);
  }

  #check({ metadata }: Item, expected: Removal['preconditions'] = {}): void {
    for (const field of ['uid', 'resourceVersion'] as const) {
      if (!expected[field] || expected[field] === metadata[field]) continue;
      const message = `${this.#describe(metadata)} has ${field} ${metadata[field]}, not ${expected[field]}`;
      throw new ApiError('Conflict', message, this.#details(metadata));
    }
  }

  #write(type: Change['type'], next: Item, before: Item | undefined): Item {
    const revision = ++this.#leaseTable.revision;
    const object = { ...next, metadata: { ...next.metadata, resourceVersion: String(revision) } };
    if (type === 'DELETED') this.#items.delete(keyOf(object.metadata));
    else this.#items.set(keyOf(object.metadata), object);
    const change = { type, object, before, revision, at: this.#leaseTable.clock.now() };
    this.#leaseTable.onChange(this as unknown as Table, change);
    for (const listener of this.#listeners) listener(change);
    return object;
  }

  #describe({ name }: Named): string {
    const { plural, group } = this.resource;
    return `${group ? `${plural}.${group}` : plural} "${name}"`;
  }

  #details({ name }: Named): object {
    return { name, group: this.resource.group || undefined, kind: this.resource.plural };
  }
}
