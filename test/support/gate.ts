/** Holds a handler at a point until the test opens it. */
export function gate() {
  const { promise: opened, resolve: open } = Promise.withResolvers<void>();
  return { open, opened };
}
