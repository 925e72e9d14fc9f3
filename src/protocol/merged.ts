/**
 * `{ ...base, ...changes }`, for hot paths. On Node 20, a spread that then gains a field makes a new hidden class each
 * time. Not for objects whose keys a peer chose: a key named `__proto__` would set the prototype.
 */
export function merged<Base extends object, Changes extends object>(base: Base, changes: Changes): Base & Changes {
  return Object.assign({}, base, changes);
}
