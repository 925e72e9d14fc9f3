// Turns tables of wire facts into descriptors for the protobuf library.

import { create, createFileRegistry, type DescMessage, type MessageInitShape } from "@bufbuild/protobuf";
import {
  type DescriptorProtoSchema,
  Edition,
  FieldDescriptorProto_Label,
  FieldDescriptorProto_Type,
  type FieldDescriptorProtoSchema,
  FileDescriptorProtoSchema,
  file_google_protobuf_any,
  file_google_protobuf_duration,
  file_google_protobuf_struct,
  file_google_protobuf_timestamp,
} from "@bufbuild/protobuf/wkt";

/**
 * A message's fields by number, each as its JSON name and its type, which is `string` if left out.
 * `T[]` is a list, and `T{}` a map with string keys.
 */
export type Fields = Readonly<Record<number, string>>;

export interface Schema {
  package: string;
  messages: Readonly<Record<string, Fields>>;
  /** The names of the values, numbered from 0. */
  enums?: Readonly<Record<string, readonly string[]>>;
}

type Field = MessageInitShape<typeof FieldDescriptorProtoSchema>;
type Message = MessageInitShape<typeof DescriptorProtoSchema>;

const { STRING, BYTES, BOOL, INT32, ENUM, MESSAGE } = FieldDescriptorProto_Type;
const { OPTIONAL, REPEATED } = FieldDescriptorProto_Label;
const SCALARS: Record<string, FieldDescriptorProto_Type> = { string: STRING, bytes: BYTES, bool: BOOL, int32: INT32 };
const WELL_KNOWN = [
  file_google_protobuf_any,
  file_google_protobuf_duration,
  file_google_protobuf_struct,
  file_google_protobuf_timestamp,
];

function describeMessage(schema: Schema, name: string, fields: Fields): Message {
  const nestedType: Message[] = [];
  const field = Object.entries(fields).map(([number, text]): Field => {
    const [jsonName = "", declared = "string"] = text.split(" ");
    const type = declared.replace(/\W+$/, "");
    const described = { name: jsonName, jsonName, number: +number, label: type === declared ? OPTIONAL : REPEATED };
    if (declared.endsWith("{}")) {
      const entry = describeMessage(schema, `Entry${number}`, { 1: "key", 2: `value ${type}` });
      nestedType.push({ name: entry.name, field: entry.field, options: { mapEntry: true } } as Message);
      return { ...described, type: MESSAGE, typeName: `.${schema.package}.${name}.${entry.name}` };
    }
    if (SCALARS[type]) return { ...described, type: SCALARS[type] };
    if (schema.enums?.[type]) return { ...described, type: ENUM, typeName: `.${schema.package}.${type}` };
    const home = schema.messages[type] ? schema.package : "google.protobuf";
    return { ...described, type: MESSAGE, typeName: `.${home}.${type}` };
  });
  return { name, field, nestedType };
}

/**
 * Gives each message's descriptor by name. In this edition every field has presence, so what was on the wire is what
 * is in the JSON. No `oneof` is declared: the checks that all bindings share refuse two members at once.
 */
export function compile(schema: Schema): (name: string) => DescMessage {
  const file = create(FileDescriptorProtoSchema, {
    name: `${schema.package}.proto`,
    package: schema.package,
    syntax: "editions",
    edition: Edition.EDITION_2023,
    dependency: WELL_KNOWN.map(({ proto }) => proto.name),
    messageType: Object.entries(schema.messages).map(([name, fields]) => describeMessage(schema, name, fields)),
    enumType: Object.entries(schema.enums ?? {}).map(([name, values]) => ({
      name,
      value: values.map((value, number) => ({ name: value, number })),
    })),
  });
  const registry = createFileRegistry(file, (name) => WELL_KNOWN.find(({ proto }) => proto.name === name));
  return (name) => registry.getMessage(`${schema.package}.${name}`) as DescMessage;
}
