/** A device or two, with buffers and textures that are mapped, bound, copied, destroyed and lost. */
import type { ModelRef, ModelSequence, SideModel } from '../../backend.ts';
import type { WebGpuApi, WebGpuControls, WebGpuFaults } from './api.ts';
import { BUFFER, MAP_MODE, TEXTURE } from './codes.ts';
import { webgpuBackend } from './declaration.ts';
import type { MethodOp } from './interfaces.ts';

type GpuSequence = ModelSequence<WebGpuApi, WebGpuFaults, WebGpuControls>;

const READABLE = BUFFER.MAP_READ | BUFFER.COPY_DST;
const WRITABLE = BUFFER.MAP_WRITE | BUFFER.COPY_SRC;
/** Every usage but mapping and uniforms. */
const GENERAL = 1023 & ~(BUFFER.MAP_READ | BUFFER.MAP_WRITE | BUFFER.UNIFORM);
const ODD_USAGES = [0, BUFFER.MAP_READ | BUFFER.STORAGE, BUFFER.UNIFORM, BUFFER.COPY_DST];
const ANY_TEXTURE = TEXTURE.COPY_SRC | TEXTURE.COPY_DST | TEXTURE.RENDER_ATTACHMENT;
const FILTERS = ['validation', 'validation', 'out-of-memory', 'internal'];
const FORMAT = 'rgba8unorm';
const MOST_DEVICES = 2;
/** It changes nothing, so the fake needs no function in its place. */
const SHADER = `
  @compute @workgroup_size(1) fn main() {}
  @vertex fn vertex() -> @builtin(position) vec4f { return vec4f(0); }
  @fragment fn fragment() -> @location(0) vec4f { return vec4f(1); }`;
const SLOT = { binding: 0, visibility: 4, buffer: { type: 'read-only-storage' } };

const PASS_SETTINGS: readonly [name: string, ...args: unknown[]][] = [
  ['setViewport', 0, 0, 1, 1, 0, 1],
  ['setScissorRect', 0, 0, 1, 1],
  ['setBlendConstant', [0, 0, 0, 0]],
  ['setStencilReference', 1],
  ['insertDebugMarker', 'marker'],
];

const made = (s: GpuSequence, name: string): ModelRef => s.recent(s.results(name));
/** Mostly the first, so that most objects belong together. */
const device = (s: GpuSequence): ModelRef =>
  s.chance(0.85) ? s.results('requestDevice')[0]! : s.pick(s.results('requestDevice'));
const queue = (s: GpuSequence): ModelRef => device(s).get('queue');
const offset = (s: GpuSequence): number => (s.chance(0.8) ? 0 : s.pick([2, 4, 8, 16, 64]));
const size = (s: GpuSequence): number | undefined =>
  s.chance(0.85) ? s.pick([undefined, 8, 16]) : s.pick([0, 4, 6, 64]);

/** Mostly one that has the usage. */
function buffer(s: GpuSequence, usage = 0): ModelRef {
  const all = s.results('createBuffer');
  const fitting = all.filter((it) => ((it.args[0] as GPUBufferDescriptor).usage & usage) !== 0);
  return s.pick(fitting.length > 0 && s.chance(0.92) ? fitting : all);
}

function createBuffer(s: GpuSequence, usage: number, mappedAtCreation = false): ModelRef {
  const bytes = s.chance(0.94) ? s.pick([16, 16, 32]) : s.pick([0, 6, 2 ** 31]);
  const descriptor = { size: bytes, usage, mappedAtCreation: mappedAtCreation && bytes < 64 };
  return s.method(device(s), 'createBuffer', descriptor);
}

function open(s: GpuSequence): ModelRef {
  const opened = s.method(s.api.requestAdapter(), 'requestDevice');
  // It keeps errors that no other scope takes, to be compared at the end.
  s.method(opened, 'pushErrorScope', 'validation');
  return opened;
}

function compute(s: GpuSequence, encoder: ModelRef): void {
  const pass = s.method(encoder, 'beginComputePass');
  const pipelines = s.results('createComputePipeline');
  const groups = s.results('createBindGroup');
  const isReady = pipelines.length > 0 && groups.length > 0;
  if (isReady) s.method(pass, 'setBindGroup', 0, s.recent(groups));
  if (isReady && s.chance(0.9)) s.method(pass, 'setPipeline', s.recent(pipelines));
  if (s.chance(isReady ? 0.8 : 0.1)) dispatch(s, pass);
  if (s.chance(0.95)) s.method(pass, 'end');
}

function dispatch(s: GpuSequence, pass: ModelRef): void {
  if (s.chance(0.7)) s.method(pass, 'dispatchWorkgroups', s.pick([1, 1, 1, 70_000]));
  // At an offset that is refused, since a buffer's random bytes could ask for any amount of work.
  else s.method(pass, 'dispatchWorkgroupsIndirect', buffer(s, BUFFER.INDIRECT), s.pick([2, 64]));
}

function render(s: GpuSequence, encoder: ModelRef): void {
  const attachment = { view: made(s, 'createView'), loadOp: 'clear', storeOp: 'store' };
  const pass = s.method(encoder, 'beginRenderPass', { colorAttachments: [attachment] });
  if (s.chance(0.5)) {
    const bundler = s.method(device(s), 'createRenderBundleEncoder', { colorFormats: [FORMAT] });
    s.method(bundler, 'setVertexBuffer', 0, buffer(s, BUFFER.VERTEX));
    s.method(pass, 'executeBundles', [s.method(bundler, 'finish', { label: 'bundle' })]);
  }
  if (s.chance(0.6)) draw(s, pass);
  for (const [name, ...args] of PASS_SETTINGS) if (s.chance(0.3)) s.method(pass, name, ...args);
  s.method(pass, 'end');
}

function draw(s: GpuSequence, pass: ModelRef): void {
  const pipelines = s.results('createRenderPipelineAsync');
  if (pipelines.length > 0) s.method(pass, 'setPipeline', s.recent(pipelines));
  s.method(pass, 'setIndexBuffer', buffer(s, BUFFER.INDEX), 'uint16', offset(s));
  if (s.chance(0.5)) s.method(pass, s.pick(['draw', 'drawIndexed']), 0);
  else
    s.method(
      pass,
      s.pick(['drawIndirect', 'drawIndexedIndirect']),
      buffer(s, BUFFER.INDIRECT),
      offset(s),
    );
}

/** Each leaves the bytes of buffers as they are. */
function rareCommand(s: GpuSequence, encoder: ModelRef): void {
  const texture = (): object => ({ texture: made(s, 'createTexture') });
  const sort = s.below(5);
  if (sort === 0) {
    s.method(
      encoder,
      'copyBufferToTexture',
      { buffer: buffer(s, BUFFER.COPY_SRC) },
      texture(),
      [0],
    );
  } else if (sort === 1) {
    s.method(
      encoder,
      'copyTextureToBuffer',
      texture(),
      { buffer: buffer(s, BUFFER.COPY_DST) },
      [0],
    );
  } else if (sort === 2) {
    const target = buffer(s, BUFFER.QUERY_RESOLVE);
    s.method(
      encoder,
      'resolveQuerySet',
      made(s, 'createQuerySet'),
      s.below(3),
      0,
      target,
      offset(s),
    );
  } else if (sort === 3) {
    // Another texture, since the fake does not check a copy for overlap.
    const [first, ...others] = s.results('createTexture');
    const target = { texture: s.pick(others) };
    s.method(encoder, 'copyTextureToTexture', { texture: first }, target, [1]);
  } else {
    if (s.chance(0.8)) s.method(encoder, 'pushDebugGroup', 'group');
    if (s.chance(0.8)) s.method(encoder, 'popDebugGroup');
  }
}

function command(s: GpuSequence, encoder: ModelRef): void {
  const sort = s.below(12);
  if (sort >= 10) {
    rareCommand(s, encoder);
  } else if (sort < 5) {
    const [source, target] = [buffer(s, BUFFER.COPY_SRC), buffer(s, BUFFER.COPY_DST)];
    s.method(encoder, 'copyBufferToBuffer', source, offset(s), target, offset(s), size(s) ?? 16);
  } else if (sort < 7) {
    s.method(encoder, 'clearBuffer', buffer(s, BUFFER.COPY_DST), offset(s), size(s));
  } else if (sort < 9 || s.results('createView').length === 0) {
    compute(s, encoder);
  } else {
    render(s, encoder);
  }
}

function record(s: GpuSequence): ModelRef {
  const encoder = s.method(device(s), 'createCommandEncoder');
  for (let left = 1 + s.below(2); left > 0; left--) command(s, encoder);
  return s.method(encoder, 'finish');
}

/** Compares the error that `act` raises, which a later one would otherwise hide. */
function scoped(act: (s: GpuSequence) => unknown): (s: GpuSequence) => void {
  return (s) => {
    const devices = s.results('requestDevice');
    for (const each of devices) s.method(each, 'pushErrorScope', 'validation');
    act(s);
    for (const each of devices) s.method(each, 'popErrorScope');
  };
}

function readBack(s: GpuSequence, target: ModelRef): void {
  s.method(target, 'mapAsync', MAP_MODE.READ);
  s.method(target, 'getMappedRange');
  s.method(target, 'unmap');
}

const FAULTS: readonly [MethodOp, string, (s: GpuSequence) => unknown][] = [
  ['createBuffer', 'outOfMemory', (s) => createBuffer(s, READABLE, s.chance(0.3))],
  ['mapAsync', 'lost', (s) => readBack(s, buffer(s, BUFFER.MAP_READ))],
  ['mapAsync', 'lostAfter', (s) => readBack(s, buffer(s, BUFFER.MAP_READ))],
  ['submit', 'lost', (s) => s.method(queue(s), 'submit', [record(s)])],
];

export const model: SideModel<WebGpuApi, WebGpuFaults, WebGpuControls> = {
  backend: webgpuBackend,
  awaitsAll: true,
  setup(s) {
    const first = open(s);
    for (const usage of [GENERAL, READABLE]) s.method(first, 'createBuffer', { size: 16, usage });
  },
  actions: {
    open: (s) => s.results('requestDevice').length < MOST_DEVICES && open(s),
    createBuffer: scoped((s) => {
      const usage = s.pick(s.chance(0.9) ? [READABLE, WRITABLE, GENERAL, GENERAL] : ODD_USAGES);
      createBuffer(s, usage, s.chance(0.15));
    }),
    createTexture: scoped((s) => {
      const usage = s.chance(0.9) ? ANY_TEXTURE : s.pick([0, TEXTURE.COPY_DST]);
      const descriptor = { size: [s.pick([4, 4, 4, 0, 9000]), 4], format: FORMAT, usage };
      s.method(s.method(device(s), 'createTexture', descriptor), 'createView');
    }),
    bind: scoped((s) => {
      const owner = device(s);
      const layout = s.method(owner, 'createBindGroupLayout', { entries: [SLOT] });
      const resource = { buffer: buffer(s, BUFFER.STORAGE), offset: offset(s) };
      s.method(owner, 'createBindGroup', { layout, entries: [{ binding: 0, resource }] });
      s.method(owner, s.chance(0.8) ? 'createComputePipeline' : 'createComputePipelineAsync', {
        layout: s.method(owner, 'createPipelineLayout', { bindGroupLayouts: [layout] }),
        compute: { module: s.method(owner, 'createShaderModule', { code: SHADER }) },
      });
    }),
    createQuerySet: scoped((s) => {
      s.method(device(s), 'createQuerySet', { type: 'occlusion', count: s.pick([2, 2, 5000]) });
    }),
    createRenderPipeline: scoped((s) => {
      const module = s.method(device(s), 'createShaderModule', { code: SHADER });
      const stages = { vertex: { module }, fragment: { module, targets: [{ format: FORMAT }] } };
      const name = s.chance(0.7) ? 'createRenderPipelineAsync' : 'createRenderPipeline';
      s.method(device(s), name, { layout: 'auto', ...stages });
    }),
    ask: scoped((s) =>
      s.pick<() => unknown>([
        () => s.method(device(s), 'createSampler'),
        () => s.method(made(s, 'createShaderModule'), 'getCompilationInfo'),
        () => s.method(made(s, 'createComputePipeline'), 'getBindGroupLayout', 0),
      ])(),
    ),
    write: scoped((s) => {
      const data = Uint8Array.from({ length: s.pick([16, 16, 8, 3]) }, () => s.below(256));
      s.method(queue(s), 'writeBuffer', buffer(s, BUFFER.COPY_DST), offset(s), data);
    }),
    writeTexture: scoped((s) => {
      const target = { texture: made(s, 'createTexture') };
      s.method(queue(s), 'writeTexture', target, new Uint8Array(4), {}, [1, 1]);
    }),
    record: scoped(record),
    submit: scoped((s) => s.method(queue(s), 'submit', [record(s)])),
    render: scoped((s) => {
      const encoder = s.method(device(s), 'createCommandEncoder');
      render(s, encoder);
      s.method(queue(s), 'submit', [s.method(encoder, 'finish')]);
    }),
    submitEarlier: scoped((s) => {
      const finished = s.results('finish').filter((it) => it.args.length === 0);
      s.method(queue(s), 'submit', [s.recent(finished)]);
    }),
    encodeLate: scoped((s) => command(s, made(s, 'createCommandEncoder'))),
    readBack: scoped((s) => readBack(s, buffer(s, BUFFER.MAP_READ))),
    map: scoped((s) => {
      const mode = s.pick([MAP_MODE.READ, MAP_MODE.WRITE]);
      s.method(buffer(s, mode), 'mapAsync', mode, offset(s), size(s));
    }),
    underPendingMap: scoped((s) => {
      const target = buffer(s, BUFFER.MAP_READ);
      const other = s.pick<() => unknown>([
        () => s.method(target, s.pick(['unmap', 'destroy', 'getMappedRange'])),
        () => s.method(target, 'mapAsync', MAP_MODE.READ),
        () => s.method(queue(s), 'writeBuffer', target, 0, new Uint8Array(4)),
        () => s.method(queue(s), 'onSubmittedWorkDone'),
        () => s.chance(0.3) && s.standIn.loseDevice(device(s)),
      ]);
      s.together(() => {
        s.method(target, 'mapAsync', MAP_MODE.READ);
        s.read(target.get('mapState'));
        other();
      });
    }),
    range: (s) => s.method(buffer(s), 'getMappedRange', offset(s), size(s)),
    unmap: (s) => s.method(buffer(s), 'unmap'),
    mapState: (s) => s.read(buffer(s).get('mapState')),
    destroy: (s) =>
      s.method(
        s.chance(0.7) ? buffer(s) : made(s, s.pick(['createTexture', 'createQuerySet'])),
        'destroy',
      ),
    push: (s) => s.method(device(s), 'pushErrorScope', s.pick(FILTERS)),
    pop: (s) => s.method(device(s), 'popErrorScope'),
    fail(s) {
      const [op, fault, act] = s.pick(FAULTS);
      s.standIn.fail(op, { fault });
      act(s);
    },
    endDevice: (s) =>
      s.chance(0.5) ? s.method(device(s), 'destroy') : s.standIn.loseDevice(device(s)),
  },
  // prettier-ignore
  weights: {
    createBuffer: 4, write: 3, submit: 5, readBack: 3, map: 1.5, unmap: 1.5, bind: 1.5, open: 0.3,
    push: 0.4, pop: 0.3, fail: 0.3, endDevice: 0.15, encodeLate: 0.3, writeTexture: 0.5,
    createTexture: 2, render: 2, createQuerySet: 0.5, createRenderPipeline: 0.4,
  },
  finish(s) {
    for (const each of s.results('createBuffer')) {
      if ((each.args[0] as GPUBufferDescriptor).usage !== READABLE) continue;
      s.method(each, 'unmap');
      readBack(s, each);
    }
    for (const each of s.results('requestDevice')) s.method(each, 'popErrorScope');
  },
  views: { popErrorScope: (error: object | null) => error?.constructor.name },
  viewError: (error) => (error as Error).name,
};
