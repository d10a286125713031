/** Builds the API and the controls over either engine. */
import {
  arrayOf,
  checkFunction,
  checkInteger,
  checkValue,
  defineSide,
  integerFrom,
  optional,
  record,
  type Side,
  type SideContext,
  STRING,
  UsageError,
} from '../../backend.ts';
import type { WebGpuControls } from './api.ts';
import { Canvas } from './canvas.ts';
import { PROBLEM } from './codes.ts';
import type { EngineListener, WebGpuEngine } from './engine.ts';
import { LIMIT_NAMES } from './fake/limits.ts';
import { interceptGlobals } from './intercept.ts';
import type { WebGpuInternals } from './internals.ts';
import { peerOf } from './peer.ts';
import { ContentTimeline } from './timeline.ts';

export type WebGpuSide = Side<GPU, WebGpuControls, WebGpuInternals>;

const ADAPTER_SPEC = record({
  features: optional(arrayOf(STRING)),
  limits: optional(
    record(Object.fromEntries(LIMIT_NAMES.map((name) => [name, optional(integerFrom(0))]))),
  ),
});

export function sideOver(
  context: SideContext,
  open: (listener: EngineListener) => WebGpuEngine,
  description: string,
): WebGpuSide {
  const timeline = new ContentTimeline(context, open);
  const { engine, misuse, devices } = timeline;
  const api = timeline.handOut(engine.gpu) as GPU;
  let stopIntercepting: (() => void) | undefined;
  let isClosed = false;

  /** A closed engine has given its instance to another rig. */
  const live = (): WebGpuEngine => {
    if (isClosed) throw new UsageError('This rig has closed.');
    return engine;
  };

  const controls: WebGpuControls = {
    intercept() {
      live();
      stopIntercepting ??= interceptGlobals(api);
    },
    canvas(width = 300, height = 150) {
      checkInteger("A canvas's width", width, 0);
      checkInteger("A canvas's height", height, 0);
      return new Canvas(timeline, width, height);
    },
    loseDevice(given) {
      const device = peerOf(given);
      if (device === undefined || !devices.has(device)) {
        throw new UsageError('loseDevice needs a GPUDevice that this rig has handed out.');
      }
      live();
      timeline.lose(device);
    },
    liveDevices: () =>
      [...devices].filter(([peer]) => !peer.loss).map(([, { front }]) => front as GPUDevice),
    setMemory(bytes) {
      checkValue('The argument of setMemory', bytes, integerFrom(0));
      live().setMemory(bytes);
    },
    memoryInUse: () => live().memoryInUse(),
    onDispatch(run) {
      checkFunction('The argument of onDispatch', run);
      engine.onDispatch(run);
    },
    setAdapter(spec) {
      checkValue('The argument of setAdapter', spec, ADAPTER_SPEC);
      engine.setAdapter(spec);
    },
  };

  const internals: WebGpuInternals = {
    misuse,
    inject: (problem, cause) => engine.inject(PROBLEM[problem], cause),
    leftovers: () => [...misuse.unpoppedScopes(), ...misuse.leaks((it) => engine.bytesHeld(it))],
  };
  const close = (): void => {
    isClosed = true;
    stopIntercepting?.();
    timeline.close();
  };
  return defineSide({ api, controls, internals, description, close });
}
