import { camelCase, isObject } from "../proto-json.js";
import { type CardFault, childPath, warning } from "./fault.js";

/** What one reading of a card gathers. */
export interface Notes {
  faults: CardFault[];
  /** For a path in the normalised card, the path at which its author wrote it. */
  sources: Map<string, string>;
}

/** One value of a card as published. Each reader takes what it can, and notes what it had to forgive. */
export class Field {
  constructor(
    readonly value: unknown,
    readonly path: string,
    private readonly notes: Notes,
  ) {}

  get isSet(): boolean {
    return this.value !== undefined && this.value !== null;
  }

  warn(message: string): undefined {
    this.notes.faults.push(warning(this.path, message));
  }

  /** Says that this field is at `path` in the normalised card. */
  becomes(path: string): this {
    this.notes.sources.set(path, this.path);
    return this;
  }

  /** The first of `names` that is set, in camelCase or else in snake_case. */
  get(...names: [string, ...string[]]): Field {
    const object = isObject(this.value) ? this.value : {};
    for (const name of names) {
      for (const key of [name, name.replace(/[A-Z]/g, (letter) => `_${letter.toLowerCase()}`)]) {
        if (Object.hasOwn(object, key) && (object[key] ?? null) !== null) return this.child(key, object[key]);
      }
    }
    return this.child(names[0], undefined);
  }

  /** The same place, with a value that was written there in another form. */
  holding(value: unknown): Field {
    return new Field(value, this.path, this.notes);
  }

  required(): this {
    if (!this.isSet) this.warn("is required, and missing");
    return this;
  }

  text(): string | undefined {
    const { value } = this;
    if (typeof value === "string") return value;
    if (!this.isSet) return undefined;
    this.warn("should be a string");
    return typeof value === "number" ? String(value) : undefined;
  }

  flag(): boolean | undefined {
    const { value } = this;
    if (typeof value === "boolean") return value;
    if (!this.isSet) return undefined;
    this.warn("should be true or false, without quotes");
    return typeof value === "string" && /^(true|false)$/i.test(value) ? /^t/i.test(value) : undefined;
  }

  /** A lone value is read as a list of one. */
  items(): Field[] {
    if (Array.isArray(this.value)) {
      return this.value.map((item, index) => this.child(index, item)).filter((item) => item.isSet);
    }
    if (!this.isSet) return [];
    this.warn("should be a list");
    return [this];
  }

  texts(): string[] {
    return this.items().flatMap((item) => item.text() ?? []);
  }

  /** The members of a map, whose keys are the author's own and keep their spelling. */
  entries(): [string, Field][] {
    if (isObject(this.value)) return Object.entries(this.value).map(([key, item]) => [key, this.child(key, item)]);
    if (this.isSet) this.warn("should be an object");
    return [];
  }

  warnOfUnknownKeys(known: ReadonlySet<string>): void {
    for (const [key, field] of this.entries()) {
      if (!known.has(camelCase(key))) field.warn("is not an A2A field, and is ignored");
    }
  }

  private child(key: string | number, value: unknown): Field {
    return new Field(value, childPath(this.path, key), this.notes);
  }
}

/** Leaves out the optional fields that are not set. */
export function compact<Shape extends object>(object: Shape): Shape {
  return Object.fromEntries(Object.entries(object).filter(([, value]) => value !== undefined)) as Shape;
}

export function unlessEmpty<Value extends object>(value: Value): Value | undefined {
  return Object.keys(value).length > 0 ? value : undefined;
}
