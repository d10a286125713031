import type { ChipCallable } from './api.ts';

const OPENCL = `
kernel void vector_add(global const float* a, global const float* b, global float* sum) {
  size_t item = get_global_id(0);
  sum[item] = a[item] + b[item];
}
`;

/** The driver compiles PTX for whichever card it has, so this names the oldest that all take. */
const PTX = `
.version 6.3
.target sm_50
.address_size 64

.visible .entry vector_add(.param .u64 a, .param .u64 b, .param .u64 sum)
{
  .reg .u32 %block, %width, %thread;
  .reg .u64 %offset, %within, %left, %right, %out;
  .reg .f32 %x, %y;

  mov.u32 %block, %ctaid.x;
  mov.u32 %width, %ntid.x;
  mov.u32 %thread, %tid.x;
  cvt.u64.u32 %within, %thread;
  mad.wide.u32 %offset, %block, %width, %within;
  shl.b64 %offset, %offset, 2;

  ld.param.u64 %left, [a];
  ld.param.u64 %right, [b];
  ld.param.u64 %out, [sum];
  add.u64 %left, %left, %offset;
  add.u64 %right, %right, %offset;
  add.u64 %out, %out, %offset;
  ld.f32 %x, [%left];
  ld.f32 %y, [%right];
  add.rn.f32 %x, %x, %y;
  st.f32 [%out], %x;
  ret;
}
`;

/** `sum[i] = a[i] + b[i]` over 32-bit floats. Its buffers are `a`, `b` and `sum`. */
export const vectorAdd: ChipCallable = Object.freeze({
  name: 'vector_add',
  bytesPerItem: Object.freeze([4, 4, 4]),
  reference({ buffers, items }) {
    const [a, b, sum] = buffers.map((buffer) => new Float32Array(buffer, 0, items));
    for (let item = 0; item < items; item++) sum![item] = a![item]! + b![item]!;
  },
  // The host driver has this one built in, so it needs no library's path.
  code: Object.freeze({ opencl: OPENCL, ptx: PTX, host: '' }),
} satisfies ChipCallable);
