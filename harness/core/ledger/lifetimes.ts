/** The ledger's rules for handles. A call is judged when it is made, not when it takes effect. */
import { inspect } from 'node:util';
import { UsageError } from '../../support/errors.ts';
import { isObject } from '../../support/values.ts';
import type { BackendPlan, HandlePlace } from '../declare/backend.ts';
import { type FailureKind, Misuse } from '../errors.ts';
import { type Evidence, type Origin, subjectOf } from '../findings.ts';
import { type Handle, HandleTable, type LedgerCall } from './handles.ts';
import type { Ledger } from './ledger.ts';
import type { AccessLog } from './progress.ts';
import { blocks, fateOf, goneWith, heirOf, support, withOwned } from './relations.ts';
import { snapshot } from './snapshot.ts';
import type { Trace } from './trace.ts';

const LIVE_HANDLE_LIMIT = 1_000_000;

/** Where a rig keeps what the rules find. */
interface Records {
  readonly ledger: Ledger;
  readonly trace: Trace | undefined;
  readonly pacer: { readonly accesses?: AccessLog | undefined };
}

export class Lifetimes {
  readonly table: HandleTable;
  readonly #records: Records;
  readonly #plan: BackendPlan;

  constructor(records: Records, plan: BackendPlan) {
    this.table = new HandleTable(plan);
    this.#records = records;
    this.#plan = plan;
  }

  /** Throws `Misuse` if the call must not go on; otherwise its handles are in use until `settle`. */
  admit(call: LedgerCall): void {
    const { op } = call;
    if (op.opens !== undefined && this.table.unreleased.size >= LIVE_HANDLE_LIMIT) {
      throw new UsageError(
        `${op.name}: ${this.#plan.name} has reached the limit of ${LIVE_HANDLE_LIMIT} live handles.`,
      );
    }
    if (op.opensThis) this.#renew(call);
    const place = op.uses.length === 1 ? op.uses[0]! : undefined;
    // The usual case is apart, since an empty array that is pushed to makes room for 17.
    if (typeof place?.selector === 'number') {
      call.used = [this.#identify(call, call.args[place.selector], place.kind)];
    } else if (op.uses.length > 0) this.#resolve(call, op.uses, (call.used = []));
    if (op.closes.length > 0) this.#resolve(call, op.closes, (call.closing = []));
    this.touch(call);
    const { used } = call;
    for (let at = 0; at < used.length; at++) {
      const gone = goneWith(used[at]!);
      if (gone !== undefined) this.#objectToUse(call, used[at]!, gone);
    }
    if (call.closing.length > 0) this.#admitReleases(call);
    for (let at = 0; at < used.length; at++) used[at]!.users.push(call);
  }

  #admitReleases(call: LedgerCall): void {
    call.closing = call.closing.filter((handle, at) => this.#checkRelease(call, handle, at));
    for (const handle of call.closing) beginRelease(call, handle);
  }

  /** An object that was released and is opened again is a new handle. */
  #renew({ op, self, origin }: LedgerCall): void {
    const old = this.table.find(self);
    if (old?.state !== 'released' || old.kind !== op.opens) return;
    this.touchHandle(old, true);
    const handle = this.addUnopened(old.kind, self, origin);
    handle.parent = old.parent;
    for (const needed of old.supports) support(handle, needed);
  }

  /** Knows an object that one of its own methods may open later. */
  addUnopened(kind: string, value: unknown, origin: Origin): Handle {
    const handle = this.table.add(kind, value, { origin, op: { name: kind } }, this.#nextKey());
    handle.isEnded = true;
    this.table.unreleased.delete(handle);
    return handle;
  }

  #nextKey(): string {
    return this.#records.pacer.accesses?.stableKey() ?? '';
  }

  /** The handle has ended by itself, and so have those that close with it. */
  end(handle: Handle | undefined): void {
    if (handle === undefined || handle.state === 'released') return;
    for (const member of withOwned(handle)) {
      this.touchHandle(member, true);
      for (const needed of member.supports) this.touchHandle(needed, false);
      member.isEnded = true;
      this.table.unreleased.delete(member);
      this.#records.trace?.noteRelease(undefined, member);
    }
  }

  /** An undeclared callback has only now reported success, so its call was pending all along. */
  checkLateAnswer(call: LedgerCall): void {
    this.touch(call);
    const handle = call.used.find((it) => goneWith(it)?.state === 'released');
    const gone = handle && goneWith(handle)!;
    if (!gone || gone.isEnded || fateOf(call.op, gone.releaser!)) return;
    const evidence = [
      { role: 'opened', origin: handle.opened },
      call.evidence('in use'),
      { role: 'freed', origin: gone.released!, op: gone.releaser!.name },
    ];
    const message = `${gone.name} was freed while ${call.op.name} was using ${gone === handle ? 'it' : `its ${handle.name}`}`;
    const subject = subjectOf([gone.name, handle.name], evidence);
    this.#records.ledger.record('release-in-use', message, evidence, undefined, subject);
  }

  /** For a call that was held while an allowed release went ahead of it. */
  refuseIfGone({ used, op, origin }: LedgerCall): void {
    const gone = used.find((handle) => goneWith(handle) !== undefined);
    if (gone === undefined) return;
    const message = `${gone.name} was freed before ${op.name} could take effect`;
    throw this.#records.ledger.allowedRefusal(new Misuse('release-in-use', message, origin.site));
  }

  /** Tells the explorer that the current step depends on the state of the call's handles. */
  touch(call: LedgerCall): void {
    if (!this.#records.pacer.accesses) return;
    for (const handle of call.used) this.touchHandle(handle, false);
    for (const handle of call.closing) {
      for (const member of withOwned(handle)) this.touchHandle(member, true);
      for (const needed of handle.supports) this.touchHandle(needed, false);
    }
  }

  open(call: LedgerCall, kind: string, value: unknown): Handle {
    const known = this.table.find(value, kind);
    if (known) this.touchHandle(known, true);
    if (known?.state === 'live' && known.kind === kind && !known.isEnded) {
      if (!call.op.opensThis) known.opens++;
      return known;
    }
    const handle = call.op.opensThis
      ? this.#activate(
          call,
          call.used.find((it) => it.kind === kind)!,
        )
      : this.table.add(kind, value, call, this.#nextKey());
    // Unlike an object, a number can be passed before it has been handed out.
    if (!isObject(value)) this.touchHandle(handle, true);
    if (known?.kind === kind && known !== handle && !known.isEnded) known.successor = handle;
    const parentKind = this.#plan.kinds[kind]?.parent;
    const parent = call.used.find((used) => used.kind === parentKind && used !== handle);
    if (parent) support(handle, (handle.parent = parent));
    for (const needed of call.op.declared.dependsOn?.(call) ?? []) {
      const found = this.table.find(needed);
      if (found === undefined) continue;
      this.touchHandle(found, false);
      support(handle, found);
    }
    return handle;
  }

  #activate(call: LedgerCall, handle: Handle): Handle {
    if (handle.state === 'released') return handle;
    this.touchHandle(handle, true);
    handle.isEnded = false;
    handle.opened = call.origin;
    handle.opener = call.op.name;
    this.table.unreleased.add(handle);
    return handle;
  }

  /** The release took effect. */
  release(call: LedgerCall): void {
    if (call.closing.length === 0 && call.repeats === undefined) return;
    for (const handle of call.repeats ?? []) {
      // The first release has failed meanwhile, so this one did the work.
      const heir = heirOf(handle);
      if (heir.state !== 'live' || (heir !== handle && handle.kept === undefined)) continue;
      beginRelease(call, heir);
      call.closing = [...call.closing, heir];
    }
    for (const closing of call.closing) {
      if (--closing.releases > 0 || closing.state !== 'releasing') continue;
      for (const handle of withOwned(closing)) {
        this.#retire(handle);
        handle.released = call.origin;
        handle.releaser = call.op;
        this.#records.trace?.noteRelease(call, handle);
      }
    }
  }

  /** The release did not take effect, so it may be tried again. */
  keep(call: LedgerCall, reason: string, excused = false): void {
    for (const handle of call.closing) {
      handle.releases--;
      if (handle.state === 'released') continue;
      const heir = heirOf(handle);
      heir.state = 'live';
      heir.opens++;
      heir.kept = handle.kept = { origin: call.origin, reason };
      heir.excused ||= excused;
      if (heir !== handle) this.#merge(handle, heir);
    }
  }

  /** The value was never free to be reissued, so its later opening was one more reference to it. */
  #merge(handle: Handle, heir: Handle): void {
    this.touchHandle(heir, true);
    this.table.unreleased.add(heir);
    for (const dependent of handle.dependents ?? []) {
      if (dependent.parent === handle) dependent.parent = heir;
      support(dependent, heir);
    }
    handle.dependents = undefined;
    if (handle.releases === 0) this.#retire(handle);
  }

  #retire(handle: Handle): void {
    handle.state = 'released';
    this.table.unreleased.delete(handle);
    for (const it of handle.supports) it.dependents?.delete(handle);
  }

  settle(call: LedgerCall): void {
    for (let at = 0; at < call.used.length; at++) {
      const { users } = call.used[at]!;
      if (users[users.length - 1] === call) users.pop();
      else users.splice(users.indexOf(call), 1);
    }
  }

  #resolve(call: LedgerCall, places: readonly HandlePlace[], into: Handle[]): void {
    for (const { selector, kind } of places) {
      if (typeof selector !== 'function') {
        into.push(
          this.#identify(call, selector === 'this' ? call.self : call.args[selector], kind),
        );
        continue;
      }
      for (const value of [selector(...call.args)].flat()) {
        if (value !== undefined) into.push(this.#identify(call, value, kind));
      }
    }
  }

  #identify(call: LedgerCall, value: unknown, kind: string | undefined): Handle {
    const { op } = call;
    // A child's opener most likely means its parent, should two kinds have that number.
    const likely = op.opens === undefined ? undefined : this.#plan.kinds[op.opens]?.parent;
    const handle =
      (kind === undefined && likely !== undefined && this.table.find(value, likely)) ||
      this.table.find(value, kind);
    if (handle && (kind === undefined || handle.kind === kind)) return handle;
    return this.#refuseForeign(call, value, kind, handle);
  }

  #refuseForeign(call: LedgerCall, value: unknown, kind?: string, handle?: Handle): never {
    const { op } = call;
    this.touchHandle(undefined, false);
    const message = handle
      ? `${op.name} needs a ${kind}, but was given ${handle.name}`
      : `${op.name} was given ${describeValue(snapshot(value, this.table))}, ` +
        `which is no ${kind ?? 'handle'} that ${this.#plan.name} handed out in this test`;
    const subject = { handles: handle ? [handle.name] : kind ? [kind] : [], ops: [op.name] };
    // There is no handle to go on with, so this throws whatever the operation forwards.
    const evidence = [call.evidence('passed')];
    return this.#records.ledger.object(
      'foreign-handle',
      message,
      evidence,
      subject,
      false,
    ) as never;
  }

  #objectToUse(call: LedgerCall, handle: Handle, gone: Handle): void {
    const when = gone.state === 'released' ? 'after it was' : 'while it was being';
    const message = `${call.op.name} used ${handle.name} ${when} freed`;
    this.#object(
      call,
      'use-after-release',
      message,
      [handle],
      [
        { role: 'opened', origin: handle.opened },
        { role: 'freed', origin: gone.released! },
        call.evidence('used'),
      ],
    );
  }

  /** Returns whether this call is the one that releases the handle. */
  #checkRelease(call: LedgerCall, handle: Handle, at: number): boolean {
    const gone = call.closing.indexOf(handle) < at ? handle : goneWith(handle);
    if (gone !== undefined) {
      if (call.op.declared.idempotent) {
        if (handle.state === 'releasing') (call.repeats ??= []).push(handle);
        return false;
      }
      const when = gone.state === 'releasing' ? ' while its first release was pending' : '';
      this.#object(
        call,
        'double-release',
        `${handle.name} was freed again${when}`,
        [handle],
        [
          { role: 'opened', origin: handle.opened },
          { role: 'freed', origin: gone.released ?? call.origin },
          call.evidence('again'),
        ],
      );
      return false;
    }
    if (handle.opens > 1) return true;
    try {
      for (const member of withOwned(handle)) {
        this.#checkUnused(call, handle, member);
        this.#checkUnneeded(call, handle, member);
      }
    } catch (error) {
      handle.excused = true;
      throw error;
    }
    return true;
  }

  #checkUnused(call: LedgerCall, handle: Handle, member: Handle): void {
    const what = member === handle ? 'it' : `its ${member.name}`;
    for (const user of member.users) {
      const fate = fateOf(user.op, call.op);
      if (fate) (call[fate] ??= []).push(user);
      if (fate || (member.isEnded && !user.op.opensThis)) continue;
      const message = `${handle.name} was freed while ${user.op.name} was using ${what}`;
      const isAllowed = this.#object(
        call,
        'release-in-use',
        message,
        [handle, member],
        [
          { role: 'opened', origin: member.opened },
          { role: 'in use', origin: user.origin, op: user.op.name },
          call.evidence('freed'),
        ],
      );
      if (!isAllowed) return;
      if (!this.#forwards(call, 'release-in-use')) (call.overtakes ??= []).push(user);
    }
  }

  #checkUnneeded(call: LedgerCall, handle: Handle, member: Handle): void {
    if (member.dependents === undefined || member.isEnded) return;
    const family = withOwned(handle);
    const blocking = [...member.dependents].filter(
      (it) => !family.includes(it) && !call.closing.includes(it) && blocks(it, call.op),
    );
    for (const child of blocking.toSorted((a, b) => Number(a.excused) - Number(b.excused))) {
      const relation =
        child.parent === member ? `its ${child.name}` : `${child.name}, which needs it`;
      const message = `${handle.name} was freed before ${relation}`;
      if (child.excused && !this.#forwards(call, 'parent-before-child')) {
        // The child lives only because the seam refused its release, which is reported already.
        throw new Misuse('parent-before-child', message);
      }
      const isAllowed = this.#object(
        call,
        'parent-before-child',
        message,
        [handle, child],
        [
          { role: 'opened', origin: handle.opened },
          { role: 'child', origin: child.opened },
          call.evidence('freed'),
        ],
      );
      if (!isAllowed) return;
    }
  }

  /** Returns whether the finding was allowed. */
  #object(
    call: LedgerCall,
    kind: FailureKind,
    message: string,
    handles: Handle[],
    evidence: Evidence[],
  ): boolean {
    const subject = subjectOf(
      handles.map((handle) => handle.name),
      evidence,
    );
    return this.#records.ledger.object(
      kind,
      message,
      evidence,
      subject,
      this.#forwards(call, kind),
    );
  }

  #forwards(call: LedgerCall, kind: FailureKind): boolean {
    return call.op.declared.forwards?.includes(kind) ?? false;
  }

  /** Without a `handle` it is all of them. */
  touchHandle(handle: Handle | undefined, write: boolean): void {
    this.#records.pacer.accesses?.touch({
      scope: `${this.#plan.name} handles`,
      part: handle?.key,
      write,
    });
  }
}

function beginRelease(call: LedgerCall, handle: Handle): void {
  handle.releases++;
  if (--handle.opens > 0) return;
  handle.state = 'releasing';
  handle.released = call.origin;
}

function describeValue(value: unknown): string {
  const isPointerLike = typeof value === 'number' && Number.isInteger(value) && value > 0xfff;
  return isPointerLike
    ? `${value} (0x${value.toString(16)})`
    : inspect(value, { breakLength: Infinity, maxStringLength: 40, depth: 1 });
}
