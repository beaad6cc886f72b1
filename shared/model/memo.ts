/** The map's value for `key`, made and kept on first use. */
export function memo<Key, Value>(
  map: { get(key: Key): Value | undefined; set(key: Key, value: Value): unknown },
  key: Key,
  make: () => Value,
): Value {
  let value = map.get(key);
  if (value === undefined) {
    value = make();
    map.set(key, value);
  }
  return value;
}

/** A function that runs `make` on its first call, and gives that answer from then on. */
export function once<Value>(make: () => Value): () => Value {
  let made: { value: Value } | undefined;
  return () => {
    made ??= { value: make() };
    return made.value;
  };
}

/** Like `memo`, for the last few lists of keys, which are compared by identity. It suits values too large to keep many of. */
export function recentMemo<Value>(size: number): (keys: readonly unknown[], make: () => Value) => Value {
  let recent: { readonly keys: readonly unknown[]; readonly value: Value }[] = [];
  return (keys, make) => {
    const entry = recent.find((each) => each.keys.every((key, index) => key === keys[index])) ?? {
      keys,
      value: make(),
    };
    recent = [entry, ...recent.filter((each) => each !== entry)].slice(0, size);
    return entry.value;
  };
}
