// Judges the checks that come with a call in the word buffer, and gathers the resources it names.
import { words } from '../common/words';
import { Check, Problem } from './codes';
import { findObject, GpuObject } from './objects';

export const CHECK_WORDS = 5;

/** What the last check that failed was about. */
@unmanaged
export class Blame {
  culprit: i32;
  detail: i32;
}

const BLAME = memory.data(offsetof<Blame>(), 4);

export function blame(): Blame {
  return changetype<Blame>(BLAME);
}

export function blamed(problem: Problem, culprit: i32, detail: i32 = 0): Problem {
  blame().culprit = culprit;
  blame().detail = detail;
  return problem;
}

export function isMultiple(value: f64, unit: f64): bool {
  return unit < 1 || <u64>value % <u64>unit === 0;
}

export function checkUse(device: GpuObject, handle: i32, usage: i32): Problem {
  const object = findObject(handle);
  if (!object) return blamed(Problem.Invalid, 0);
  if (object.device !== device) return blamed(Problem.Foreign, handle);
  if (object.isInvalid) return blamed(Problem.Invalid, handle);
  return (object.usage & usage) === usage ? Problem.None : blamed(Problem.Usage, handle, usage);
}

/** A negative size reaches to the end. */
export function checkRange(buffer: GpuObject, offset: f64, size: f64): Problem {
  const fits = offset >= 0 && offset + max<f64>(size, 0) <= buffer.size;
  return fits ? Problem.None : blamed(Problem.Range, buffer.handle);
}

export function limitOf(device: GpuObject, limit: i32): f64 {
  const limits = device.limits!;
  return limit >= 0 && limit < limits.length ? limits.at(limit) : 0;
}

function checkOne(device: GpuObject, at: i32): Problem {
  const subject = <i32>words().at(at + 1);
  const first = words().at(at + 2);
  const second = words().at(at + 3);
  switch (<i32>words().at(at)) {
    case Check.Use:
      return checkUse(device, subject, <i32>first);
    case Check.Range: {
      const buffer = findObject(subject);
      if (!buffer) return blamed(Problem.Invalid, 0);
      const unit = words().at(at + 4);
      if (!isMultiple(first, unit)) return blamed(Problem.Alignment, subject, <i32>unit);
      return checkRange(buffer, first, second);
    }
    case Check.Limit:
      return first <= limitOf(device, subject) ? Problem.None : blamed(Problem.Limit, 0, subject);
    case Check.Aligned: {
      const unit = limitOf(device, subject);
      if (isMultiple(first, unit)) return Problem.None;
      return blamed(Problem.Alignment, <i32>second, <i32>unit);
    }
    default:
      return blamed(Problem.Rule, 0, subject);
  }
}

export function runChecks(device: GpuObject): Problem {
  for (let at = 0; at + CHECK_WORDS <= words().length; at += CHECK_WORDS) {
    const problem = checkOne(device, at);
    if (problem !== Problem.None) return problem;
  }
  return Problem.None;
}

/** The object of the check at that word, if it is one of use. */
export function usedAt(at: i32): GpuObject | null {
  return words().at(at) === Check.Use ? findObject(<i32>words().at(at + 1)) : null;
}

/** From now on `user` refers to all that the call's objects do. */
export function gather(user: GpuObject): void {
  for (let at = 0; at + CHECK_WORDS <= words().length; at += CHECK_WORDS) {
    const used = usedAt(at);
    if (used && used !== user) user.resources.append(used.resources, 0, used.resources.length);
  }
}
