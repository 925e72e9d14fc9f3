import { type DescMessage, ScalarType } from "@bufbuild/protobuf";
import { BinaryReader, WireType } from "@bufbuild/protobuf/wire";

/** A field of a message, or the key or value of a map's entry. */
interface Field {
  number: number;
  fieldKind?: string;
  scalar?: ScalarType | undefined;
  message?: DescMessage | undefined;
}

const KEY: Field = { number: 1, scalar: ScalarType.STRING };

/**
 * Counts a message's fields at every level without building them, and stops once past `most`. The decoder goes by the
 * schema whatever wire type a field claims, so this throws where the two could read the bytes differently.
 */
export function countFields(type: DescMessage, bytes: Uint8Array, most: number): number {
  const reader = new BinaryReader(bytes);
  const open = [{ fields: type.fields as readonly Field[], end: bytes.length, isEntry: false }];
  let count = 0;
  for (let inner = open[0]; inner && count <= most; inner = open.at(-1)) {
    if (reader.pos >= inner.end) {
      open.pop();
      continue;
    }
    count++;
    const [number, wireType] = reader.tag();
    const field = inner.fields.find((each) => each.number === number);
    if (field ? wireType !== wireTypeOf(field) : inner.isEntry) throw new Error(`field ${number} has the wrong type`);
    const isEntry = field?.fieldKind === "map";
    const fields = isEntry
      ? [KEY, { number: 2, scalar: field.scalar, message: field.message }]
      : field?.message?.fields;
    if (fields) open.push({ fields, end: reader.uint32() + reader.pos, isEntry });
    else reader.skip(wireType, number);
  }
  return count;
}

/** A2A has no packed lists, and no fixed-width number but the double in a `Value`. */
function wireTypeOf({ scalar, message }: Field): WireType {
  if (message || scalar === ScalarType.STRING || scalar === ScalarType.BYTES) return WireType.LengthDelimited;
  return scalar === ScalarType.DOUBLE ? WireType.Bit64 : WireType.Varint;
}
