/** Returns next, with every part that is equal to that of last replaced by it, so that React sees no change there. */
export function share<T>(last: unknown, next: T): T {
  if (typeof last !== "object" || typeof next !== "object" || !last || !next) return next;
  const old = last as Record<string, unknown>;
  const entries = Object.entries(next).map(([key, value]) => [key, share(Object.hasOwn(old, key) ? old[key] : undefined, value)] as const);
  if (entries.length === Object.keys(old).length && entries.every(([key, value]) => Object.hasOwn(old, key) && value === old[key])) {
    return last as T;
  }
  return (Array.isArray(next) ? entries.map(([, value]) => value) : Object.fromEntries(entries)) as T;
}
