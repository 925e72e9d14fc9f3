export async function collect<Item>(items: AsyncIterable<Item>) {
  const all: Item[] = [];
  for await (const item of items) all.push(item);
  return all;
}

/** What the scripted agent writes for `chunks N`. */
export function counting(chunks: number) {
  return Array.from({ length: chunks }, (_, index) => `${index},`).join("");
}
