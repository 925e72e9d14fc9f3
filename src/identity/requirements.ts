import type { Auth } from "./contract.js";

type Alternatives = Auth["alternatives"];

/** Each way to satisfy one alternative from each side. */
export function bothOf(left: Alternatives, right: Alternatives): Alternatives {
  return left.flatMap((first) => right.map((second) => [...new Set([...first, ...second])]));
}

/** Without the alternatives that only repeat or add to another. */
export function simplest(alternatives: Alternatives): Alternatives {
  return alternatives.filter(
    (candidate, at) =>
      !alternatives.some(
        (other, otherAt) =>
          (other.length < candidate.length || otherAt < at) && other.every((scheme) => candidate.includes(scheme)),
      ),
  );
}
