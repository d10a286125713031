/** The ledger's rules for handles. A call is judged when it is made, not when it takes effect. */
import { inspect } from 'node:util';
import type { HandlePlace, Plan } from './backend.ts';
import type { Call } from './call.ts';
import { snapshot } from './calls.ts';
import { Misuse, UsageError } from './errors.ts';
import type { Evidence, FailureKind } from './findings.ts';
import { type Handle, HandleTable } from './handles.ts';
import type { World } from './world.ts';

const LIVE_HANDLE_LIMIT = 1_000_000;

export class Lifetimes {
  readonly table: HandleTable;
  readonly #world: World;
  readonly #plan: Plan;

  constructor(world: World, plan: Plan) {
    this.table = new HandleTable(plan);
    this.#world = world;
    this.#plan = plan;
  }

  /** Throws `Misuse` if the call must not go on; otherwise its handles are in use until `settle`. */
  admit(call: Call): void {
    const { op } = call;
    if (op.opens !== undefined && this.table.unreleased.size >= LIVE_HANDLE_LIMIT) {
      throw new UsageError(
        `${op.name}: ${this.#plan.name} has reached the limit of ${LIVE_HANDLE_LIMIT} live handles.`,
      );
    }
    for (const place of op.uses) this.#resolve(call, place, call.used);
    for (const place of op.closes) this.#resolve(call, place, call.closing);
    this.touch(call);
    for (const handle of call.used) this.#checkUse(call, handle);
    if (call.closing.length > 0) {
      call.closing = call.closing.filter((handle, at) => this.#checkRelease(call, handle, at));
    }
    for (const handle of call.used) handle.users.push(call);
    for (const handle of call.closing) {
      if (--handle.opens > 0) continue;
      handle.state = 'releasing';
      handle.released = call.origin;
    }
  }

  /** Tells the explorer that the current step depends on the state of the call's handles. */
  touch(call: Call): void {
    if (!this.#world.driver.tracksAccesses) return;
    for (const handle of call.used) this.#touch(handle, false);
    for (const handle of call.closing) {
      for (const member of this.#withOwned(handle)) this.#touch(member, true);
      for (const needed of handle.supports) this.#touch(needed, false);
    }
  }

  open(call: Call, kind: string, value: unknown): Handle {
    const known = this.table.find(value, kind);
    if (known?.state === 'live' && known.kind === kind) {
      known.opens++;
      return known;
    }
    const handle = this.table.add(kind, value, call.origin, this.#world.driver.stableKey());
    const parentKind = this.#plan.kinds[kind]?.parent;
    handle.parent = call.used.find((used) => used.kind === parentKind);
    if (handle.parent) support(handle, handle.parent);
    for (const needed of call.op.declared.dependsOn?.(call) ?? []) {
      const found = this.table.find(needed);
      if (found) support(handle, found);
    }
    return handle;
  }

  /** The release took effect. */
  release(call: Call): void {
    if (call.closing.length === 0 && call.repeats === undefined) return;
    for (const handle of call.repeats ?? []) {
      // The first release has failed meanwhile, so this one did the work.
      if (handle.state !== 'live' || --handle.opens > 0) continue;
      handle.state = 'releasing';
      call.closing.push(handle);
    }
    for (const closing of call.closing) {
      if (closing.state !== 'releasing') continue;
      for (const handle of this.#withOwned(closing)) {
        handle.state = 'released';
        handle.released = call.origin;
        this.table.unreleased.delete(handle);
        this.#world.trace?.noteRelease(call, handle);
        for (const it of handle.supports) it.dependents?.delete(handle);
      }
    }
  }

  /** The release did not take effect, so it may be tried again. */
  keep(call: Call, reason: string, excused = false): void {
    for (const handle of call.closing) {
      if (handle.state === 'released') continue;
      handle.state = 'live';
      handle.opens++;
      handle.kept = { origin: call.origin, reason };
      handle.excused ||= excused;
    }
  }

  settle(call: Call): void {
    for (const { users } of call.used) {
      if (users[users.length - 1] === call) users.pop();
      else users.splice(users.indexOf(call), 1);
    }
  }

  recordLeaks(): void {
    for (const handle of this.table.unreleased) {
      if (isExcused(handle) || this.#isOwned(handle)) continue;
      const evidence: Evidence[] = [{ role: 'opened', origin: handle.opened }];
      let message = `${handle.name} was never released`;
      if (handle.state === 'releasing') {
        message = `the release of ${handle.name} never finished`;
        evidence.push({ role: 'pending', origin: handle.released! });
      } else if (handle.kept) {
        message = `${handle.name} survived a failed release, and was never released again`;
        evidence.push({ role: 'failed', origin: handle.kept.origin, note: handle.kept.reason });
      }
      this.#world.ledger.record('leak', message, evidence);
    }
  }

  #resolve(call: Call, { selector, kind }: HandlePlace, into: Handle[]): void {
    if (typeof selector !== 'function') {
      into.push(this.#identify(call, selector === 'this' ? call.self : call.args[selector], kind));
      return;
    }
    for (const value of [selector(...call.args)].flat()) {
      if (value !== undefined) into.push(this.#identify(call, value, kind));
    }
  }

  #identify(call: Call, value: unknown, kind: string | undefined): Handle {
    const { op } = call;
    // A child's opener most likely means its parent, should two kinds have that number.
    const likely = op.opens === undefined ? undefined : this.#plan.kinds[op.opens]?.parent;
    const handle =
      (kind === undefined && likely !== undefined && this.table.find(value, likely)) ||
      this.table.find(value, kind);
    if (handle && (kind === undefined || handle.kind === kind)) return handle;
    const message = handle
      ? `${op.name} needs a ${kind}, but was given ${handle.name}`
      : `${op.name} was given ${describeValue(snapshot(value, this.table))}, ` +
        `which is no ${kind ?? 'handle'} that ${this.#plan.name} handed out in this test`;
    const passed = call.evidence('passed');
    this.#world.ledger.record('foreign-handle', message, [passed]);
    throw new Misuse('foreign-handle', message, passed.origin.site);
  }

  #checkUse(call: Call, handle: Handle): void {
    const gone = this.#goneWith(handle);
    if (gone === undefined) return;
    const when = gone.state === 'released' ? 'after it was' : 'while it was being';
    this.#object(call, 'use-after-release', `${call.op.name} used ${handle.name} ${when} freed`, [
      { role: 'opened', origin: handle.opened },
      { role: 'freed', origin: gone.released! },
      call.evidence('used'),
    ]);
  }

  /** Returns whether this call is the one that releases the handle. */
  #checkRelease(call: Call, handle: Handle, at: number): boolean {
    const gone = call.closing.indexOf(handle) < at ? handle : this.#goneWith(handle);
    if (gone !== undefined) {
      if (call.op.declared.idempotent) {
        if (handle.state === 'releasing') (call.repeats ??= []).push(handle);
        return false;
      }
      const when = gone.state === 'releasing' ? ' while its first release was pending' : '';
      this.#object(call, 'double-release', `${handle.name} was freed again${when}`, [
        { role: 'opened', origin: handle.opened },
        { role: 'freed', origin: gone.released ?? call.origin },
        call.evidence('again'),
      ]);
      return false;
    }
    if (handle.opens > 1) return true;
    try {
      for (const member of this.#withOwned(handle)) {
        this.#checkUnused(call, handle, member);
        this.#checkUnneeded(call, handle, member);
      }
    } catch (error) {
      handle.excused = true;
      throw error;
    }
    return true;
  }

  #checkUnused(call: Call, handle: Handle, member: Handle): void {
    const [user] = member.users;
    if (user === undefined) return;
    const what = member === handle ? 'it' : `its ${member.name}`;
    const message = `${handle.name} was freed while ${user.op.name} was using ${what}`;
    this.#object(call, 'release-in-use', message, [
      { role: 'opened', origin: member.opened },
      { role: 'in use', origin: user.origin },
      call.evidence('freed'),
    ]);
  }

  #checkUnneeded(call: Call, handle: Handle, member: Handle): void {
    if (member.dependents === undefined) return;
    const family = this.#withOwned(handle);
    const blocking = [...member.dependents].filter(
      (it) => !family.includes(it) && !call.closing.includes(it),
    );
    if (blocking.length === 0) return;
    const child = blocking.find((it) => !it.excused) ?? blocking[0]!;
    const relation =
      child.parent === member ? `its ${child.name}` : `${child.name}, which needs it`;
    const message = `${handle.name} was freed before ${relation}`;
    if (child.excused && !this.#forwards(call, 'parent-before-child')) {
      // The child lives only because the seam refused its release, which is reported already.
      throw new Misuse('parent-before-child', message);
    }
    this.#object(call, 'parent-before-child', message, [
      { role: 'opened', origin: handle.opened },
      { role: 'child', origin: child.opened },
      call.evidence('freed'),
    ]);
  }

  /** The handle whose release, done or begun, ends this one: itself, or a parent that owns it. */
  #goneWith(handle: Handle): Handle | undefined {
    if (handle.state !== 'live') return handle;
    return this.#isOwned(handle) ? this.#goneWith(handle.parent!) : undefined;
  }

  #isOwned(handle: Handle): boolean {
    return handle.parent !== undefined && this.#plan.kinds[handle.kind]?.closesWithParent === true;
  }

  /** The handle and all that are released with it. */
  #withOwned(handle: Handle): Handle[] {
    const family = [handle];
    for (const member of family) {
      for (const it of member.dependents ?? []) {
        if (it.parent === member && this.#isOwned(it)) family.push(it);
      }
    }
    return family;
  }

  #object(call: Call, kind: FailureKind, message: string, evidence: Evidence[]): void {
    this.#world.ledger.object(kind, message, evidence, this.#forwards(call, kind));
  }

  #forwards(call: Call, kind: FailureKind): boolean {
    return call.op.declared.forwards?.includes(kind) ?? false;
  }

  #touch(handle: Handle, write: boolean): void {
    this.#world.driver.touch({ scope: `${this.#plan.name} handles`, part: handle.key, write });
  }
}

/** What a handle needs cannot be freed before it, so a refused release excuses those too. */
function isExcused(handle: Handle): boolean {
  return handle.excused || [...(handle.dependents ?? [])].some(isExcused);
}

function support(handle: Handle, needed: Handle): void {
  if (needed === handle || needed.state === 'released') return;
  handle.supports.push(needed);
  (needed.dependents ??= new Set()).add(handle);
}

function describeValue(value: unknown): string {
  const isPointerLike = typeof value === 'number' && Number.isInteger(value) && value > 0xfff;
  return isPointerLike
    ? `${value} (0x${value.toString(16)})`
    : inspect(value, { breakLength: Infinity, maxStringLength: 40, depth: 1 });
}
