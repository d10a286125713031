/** Turns the model's errors into findings, and makes the checks of `strict`. */
import type { CallContext, Evidence, FailureKind, Objection, SideContext } from '../../backend.ts';
import { PROBLEM } from './codes.ts';
import type { Raised } from './engine.ts';
import type { Kind, Method } from './interfaces.ts';
import { type GpuPeer, peerOf } from './peer.ts';

type HeardCall = Pick<
  CallContext<unknown[], unknown, unknown>,
  'args' | 'self' | 'nameOf' | 'evidence'
>;

/** These are findings whoever hears of the error, since no program means to provoke them. */
const KINDS: Readonly<Record<number, FailureKind>> = {
  [PROBLEM.destroyed]: 'use-after-release',
  [PROBLEM.submitted]: 'use-after-release',
  [PROBLEM.mapped]: 'use-while-mapped',
  [PROBLEM.pending]: 'use-while-mapped',
  [PROBLEM.foreign]: 'foreign-handle',
};
/** The machine's doing, or the echo of an error that has been judged. */
const BLAMELESS = [PROBLEM.invalid, PROBLEM.outOfMemory, PROBLEM.internal];
/** What shows that a program still counts on a device. Tidying up does not. */
const WORK = /^(?:create|write|submit|mapAsync|getCurrentTexture)/;
/** Findings say where these were made. */
const TRACED: readonly Kind[] = ['buffer', 'texture', 'querySet'];

function historyOf(peer: GpuPeer | undefined): Evidence[] {
  return [peer?.created, peer?.changed].filter(
    (it): it is Evidence => it?.origin.site !== undefined,
  );
}

/** An error scope that has not been popped. */
interface OpenScope {
  readonly filter: unknown;
  readonly pushed: Evidence;
  /** The first error that it keeps from everyone, unless it is popped. */
  hidden?: Objection;
}

export class MisuseJudge {
  readonly #strict: boolean;
  /** Whether to note the lines that make and map a resource, each of which costs a stack. */
  readonly #isDetailed: boolean;
  /** By device, innermost last. */
  readonly #scopes = new Map<GpuPeer, OpenScope[]>();
  /** By a call's arguments, which are one array for the whole of its way through the seam. */
  readonly #objections = new Map<unknown[], Objection>();
  #args: unknown[] = [];
  #method = '';
  #asked: HeardCall | undefined;
  /** The lost devices that have a successor, until a use of them has been reported. */
  readonly #replaced = new Map<GpuPeer, GpuPeer>();
  readonly #resources: GpuPeer[] = [];

  constructor({ strict, explores }: SideContext) {
    this.#strict = strict;
    this.#isDetailed = strict || explores;
  }

  /** The engine is about to hear of this call. */
  begin(self: GpuPeer, { name }: Method, args: unknown[]): void {
    this.#args = args;
    this.#method = name;
    const { device } = self;
    if (name === 'popErrorScope') this.#scopes.get(device)?.pop();
    const successor = this.#replaced.get(device);
    if (successor === undefined || !WORK.test(name)) return;
    this.#replaced.delete(device);
    const subject = self.kind === 'queue' ? device : self;
    const owned = subject === device ? '' : `${self.description} of `;
    const message = `${name} used ${owned}${device.description}, which is lost, after ${successor.description} replaced it`;
    this.#object('stale-handle', message, subject);
  }

  /** `isHeard` says whether the device has a listener for errors that no scope captures. */
  raised({ device, problem, culprit, isCaptured, message }: Raised, isHeard: boolean): void {
    const isExpected = isCaptured || (isHeard && !this.#strict) || BLAMELESS.includes(problem);
    const kind = KINDS[problem] ?? (isExpected ? undefined : 'validation-error');
    if (kind) return this.#object(kind, message, culprit);
    // An async pipeline's error goes to its promise.
    if (!isCaptured || BLAMELESS.includes(problem) || this.#method.endsWith('PipelineAsync'))
      return;
    const scope = this.#scopes.get(device)!.findLast(({ filter }) => filter === 'validation')!;
    scope.hidden ??= {
      kind: 'validation-error',
      message: `${message}, and the error scope that caught this was never popped`,
      evidence: [...historyOf(culprit), scope.pushed],
      handle: culprit?.name,
    };
  }

  /** An async call is about to begin. Of a buffer's methods, that can only be a map. */
  noteAsked(call: HeardCall): void {
    this.#asked = call;
    if (this.#isDetailed && peerOf(call.self)?.kind === 'buffer') this.noteChanged(call, 'mapped');
  }

  /** It has begun. If it is at fault, this is the last chance to find its caller's line. */
  noteBegun(): void {
    if (this.#asked && this.#objections.has(this.#asked.args)) this.#asked.evidence('called');
    this.#asked = undefined;
  }

  noteScope(call: HeardCall): void {
    const device = peerOf(call.self)!;
    const scope = { filter: call.args[0], pushed: call.evidence('pushed') };
    if (!this.#scopes.get(device)?.push(scope)) this.#scopes.set(device, [scope]);
  }

  /** Code may well abandon a lost device's scopes. */
  unpoppedScopes(): Objection[] {
    const kept = [...this.#scopes].filter(([device]) => device.loss?.reason !== 'unknown');
    return kept.flatMap(([{ description, name }, scopes]) =>
      scopes.flatMap(({ hidden, pushed }): Objection[] => {
        if (hidden) return [hidden];
        const message = `an error scope of ${description} was never popped`;
        return this.#strict ? [{ kind: 'leak', message, evidence: [pushed], handle: name }] : [];
      }),
    );
  }

  #object(kind: FailureKind, message: string, peer: GpuPeer | undefined): void {
    const objection = { kind, message, forward: true, evidence: historyOf(peer) };
    this.#objections.set(this.#args, { ...objection, handle: peer?.name });
  }

  noteSuccessor(lost: readonly GpuPeer[], successor: GpuPeer): void {
    if (this.#strict) for (const device of lost) this.#replaced.set(device, successor);
  }

  /** What the call has done wrong, if anything. The seam asks once the engine has heard of it. */
  take({ args }: HeardCall): Objection | undefined {
    const objection = this.#objections.get(args);
    if (objection) this.#objections.delete(args);
    return objection;
  }

  noteOpened(call: HeardCall, front: unknown): void {
    const peer = peerOf(front);
    if (peer === undefined || peer.name !== undefined) return;
    peer.name = call.nameOf(front);
    if (!this.#isDetailed || !TRACED.includes(peer.kind)) return;
    peer.created = call.evidence('created');
    if (this.#strict && (peer.kind === 'buffer' || peer.kind === 'texture')) {
      this.#resources.push(peer);
    }
  }

  /** The call has destroyed or mapped its receiver. A repeat of either changes nothing. */
  noteChanged(call: HeardCall, role: 'destroyed' | 'mapped' | 'presented'): void {
    const peer = peerOf(call.self)!;
    if (peer.kind === 'device') return;
    if (role === 'mapped' && peer.owner!.mapState(peer) !== 'unmapped') return;
    if (peer.changed === undefined || peer.changed.role === 'mapped') {
      peer.changed = call.evidence(role);
    }
  }

  leaks(bytesHeld: (resource: GpuPeer) => number): Objection[] {
    return this.#resources.splice(0).flatMap((peer) => {
      const bytes = peer.fields['isCanvas'] ? 0 : bytesHeld(peer);
      if (bytes === 0) return [];
      const message = `${peer.description} was never destroyed, and holds ${bytes} bytes`;
      return [{ kind: 'leak', message, evidence: [peer.created!], handle: peer.name }];
    });
  }
}
