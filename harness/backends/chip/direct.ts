/** The calls on a worker in the caller's process, over either engine. */
import type { ByteSpan, DirectApi, RunArgs } from './api.ts';
import { bytes, object, registerRequest, runRequest, whole } from './arguments.ts';
import { Op, Status } from './codes.ts';
import type { ChipEntry, Directory } from './directory.ts';
import { andThen, type ChipReply, type ChipRequest, type Soon } from './engine.ts';
import { type Chip, ChipBuffer, ChipHandle, ChipRun } from './handles.ts';

/** An API whose calls may answer at once, or throw. The seam makes promises of both. */
export type Eager<Api> = {
  [Name in keyof Api]: Api[Name] extends (...args: infer Args) => Promise<infer Result>
    ? (...args: Args) => Soon<Result>
    : Api[Name];
};

/** No worker issues this number, so a buffer or a run of another worker's is a bad handle. */
const FOREIGN = 0;

const nothing = (): void => {};

export function directApi(directory: Directory): Eager<DirectApi> {
  const { chips, owned, engine } = directory;

  function check(op: string, entry: ChipEntry, reply: ChipReply): ChipReply {
    if (reply.status < 0) throw directory.errorOf(op, entry, reply);
    return reply;
  }

  function call<T>(
    op: string,
    chip: Chip,
    request: ChipRequest,
    result: (reply: ChipReply) => Soon<T>,
  ): Soon<T> {
    const entry = directory.chip(op, chip);
    return andThen(entry.worker.submit(request), (reply) => result(check(op, entry, reply)));
  }

  function idOf(chip: Chip, handle: ChipBuffer | ChipRun): number {
    const found = owned.get(handle);
    return found !== undefined && found.owner === chips.get(chip) ? found.id : FOREIGN;
  }

  function adopt<T extends ChipBuffer | ChipRun>(chip: Chip, handle: T, id: number): T {
    owned.set(handle, { owner: chips.get(chip)!, id });
    return Object.freeze(handle) as T;
  }

  function launch<T>(
    op: string,
    chip: Chip,
    id: number,
    args: RunArgs,
    next: (run: number) => Soon<T>,
  ): Soon<T> {
    const aimed = directory.takeAimed();
    if (aimed) directory.chip(op, chip).aimed = aimed;
    const request = runRequest(op, id, args, (buffer) => idOf(chip, buffer));
    return call(op, chip, { ...request, injection: aimed?.injection }, ({ value }) => next(value));
  }

  return {
    createChip() {
      const chip = new ChipHandle();
      chips.set(chip, { worker: engine.createChip(directory.namer(chip)), device: -1 });
      return chip;
    },
    init(chip, device) {
      const entry = directory.chip('init', chip);
      const id = directory.allowed('init: device', device);
      return andThen(entry.worker.submit({ op: Op.init, id }), (reply) => {
        if (reply.status < 0) throw directory.errorOf('init', { device }, reply);
        entry.device = device;
      });
    },
    register: (chip, id, callable) =>
      call('register', chip, registerRequest('register', id, callable), nothing),
    unregister: (chip, id) =>
      call('unregister', chip, { op: Op.unregister, id: whole('unregister: id', id) }, nothing),

    launch: (chip, id, args) =>
      launch('launch', chip, id, args, (run) => adopt(chip, new ChipRun(), run)),
    poll(chip, run) {
      const entry = directory.chip('poll', chip);
      return andThen(entry.worker.attempt({ op: Op.poll, id: idOf(chip, run) }), (reply) =>
        check('poll', entry, reply).status === Status.pending ? 'running' : 'done',
      );
    },
    wait: (chip, run) => call('wait', chip, { op: Op.poll, id: idOf(chip, run) }, nothing),
    run: (chip, id, args) =>
      launch('run', chip, id, args, (run) => call('run', chip, { op: Op.poll, id: run }, nothing)),

    malloc(chip, sizeBytes) {
      const request = { op: Op.malloc, size: whole('malloc: sizeBytes', sizeBytes) };
      return call('malloc', chip, request, ({ value }) =>
        adopt(chip, new ChipBuffer(sizeBytes), value),
      );
    },
    free: (chip, buffer) => call('free', chip, { op: Op.free, id: idOf(chip, buffer) }, nothing),
    copyTo(chip, buffer, data, offsetBytes = 0) {
      const payload = bytes('copyTo: data', data);
      const offset = whole('copyTo: offsetBytes', offsetBytes);
      const request = { op: Op.copyTo, id: idOf(chip, buffer), offset, payload };
      return call('copyTo', chip, request, nothing);
    },
    copyFrom(chip, buffer, span: ByteSpan = {}) {
      const offset = whole(
        'copyFrom: offsetBytes',
        object('copyFrom: span', span).offsetBytes ?? 0,
      );
      const rest = Math.max(0, buffer.sizeBytes - offset);
      const size = whole('copyFrom: sizeBytes', span.sizeBytes ?? rest);
      const request = { op: Op.copyFrom, id: idOf(chip, buffer), size, offset };
      return call('copyFrom', chip, request, ({ data }) => data);
    },
    memoryInUse: (chip) => call('memoryInUse', chip, { op: Op.memoryInUse }, ({ value }) => value),
    reset: (chip) => call('reset', chip, { op: Op.reset }, nothing),
    finalize: (chip) => call('finalize', chip, { op: Op.finalize }, nothing),
  };
}
