/** A canvas for either side, since Dawn on Node has none. Its frames are plain textures. */
import type { WebGpuCanvas } from './api.ts';
import { peerFor, required } from './arguments.ts';
import { TEXTURE } from './codes.ts';
import type { WebGpuEngine } from './engine.ts';
import { type Method, methodOf, type Notice } from './interfaces.ts';
import { GpuPeer } from './peer.ts';

const CREATE_TEXTURE = methodOf('device', 'createTexture');
const DESTROY = methodOf('texture', 'destroy');
const FORMATS = ['bgra8unorm', 'rgba8unorm', 'rgba16float'];
const DEFAULTS = {
  usage: TEXTURE.RENDER_ATTACHMENT,
  viewFormats: [],
  colorSpace: 'srgb',
  toneMapping: { mode: 'standard' },
  alphaMode: 'opaque',
};

interface Host {
  readonly engine: WebGpuEngine;
  handOut(peer: GpuPeer): object;
  notify(op: Notice, receiver: object, args: unknown[], tell: () => void): void;
}

export class Canvas extends EventTarget implements WebGpuCanvas {
  width: number;
  height: number;
  readonly clientWidth: number;
  readonly clientHeight: number;
  readonly style: Record<string, string> = {};
  readonly #context: GPUCanvasContext;

  constructor(host: Host, width: number, height: number) {
    super();
    this.clientWidth = this.width = width;
    this.clientHeight = this.height = height;
    const peer = new GpuPeer('canvasContext', 0, undefined, { canvas: this });
    this.#context = host.handOut(peer) as GPUCanvasContext;
  }

  getContext(type: 'webgpu'): GPUCanvasContext;
  getContext(type: string): GPUCanvasContext | null;
  getContext(type: string): GPUCanvasContext | null {
    return type === 'webgpu' ? this.#context : null;
  }

  getBoundingClientRect(): Record<string, number> {
    const { clientWidth: width, clientHeight: height } = this;
    return { x: 0, y: 0, left: 0, top: 0, right: width, bottom: height, width, height };
  }

  setAttribute(): void {}
}

interface Configured {
  readonly device: GpuPeer;
  readonly configuration: GPUCanvasConfiguration;
  frame?: { readonly texture: GpuPeer; readonly front: object; readonly size: string } | undefined;
}

export class CanvasContexts {
  readonly #host: Host;
  readonly #configured = new Map<GpuPeer, Configured>();

  constructor(host: Host) {
    this.#host = host;
  }

  call(context: GpuPeer, { op }: Method, [argument]: unknown[]): unknown {
    const current = this.#configured.get(context);
    if (op === 'getConfiguration') return current ? { ...current.configuration } : null;
    if (op === 'getCurrentTexture') return this.#frame(context, current);
    if (op === 'unconfigure') {
      this.#configured.delete(context);
    } else {
      const given = required('The configuration', argument as GPUCanvasConfiguration);
      const device = peerFor(context, given.device, 'device');
      if (!FORMATS.includes(given.format)) {
        throw new TypeError(`A canvas cannot have the format "${given.format}".`);
      }
      const stated = Object.entries(given).filter(([, value]) => value !== undefined);
      const configuration = Object.assign({ ...given }, DEFAULTS, Object.fromEntries(stated));
      this.#configured.set(context, { device, configuration });
    }
    return this.#expire(current);
  }

  #expire(configured: Configured | undefined): void {
    if (configured?.frame === undefined) return;
    this.#host.engine.call(configured.frame.texture, DESTROY, []);
    configured.frame = undefined;
  }

  /** The texture lasts until a later turn presents it, or until the canvas changes. */
  #frame(context: GpuPeer, configured: Configured | undefined): object {
    if (configured === undefined) {
      throw new DOMException('The canvas is not configured.', 'InvalidStateError');
    }
    const { width, height } = context.fields['canvas'] as Canvas;
    if (configured.frame?.size === `${width}x${height}`) return configured.frame.front;
    this.#expire(configured);
    const { format, usage, viewFormats } = configured.configuration;
    const descriptor = { size: [width, height], format, usage, viewFormats };
    const texture = this.#host.engine.call(configured.device, CREATE_TEXTURE, [
      descriptor,
    ]) as GpuPeer;
    texture.fields['isCanvas'] = true;
    const frame = { texture, front: this.#host.handOut(texture), size: `${width}x${height}` };
    configured.frame = frame;
    this.#host.notify('present', frame.front, [], () => {
      if (configured.frame === frame) this.#expire(configured);
    });
    return frame.front;
  }
}
