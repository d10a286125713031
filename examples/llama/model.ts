/** The header of a GGUF file with no tensors. The package reads it, and the fake needs no more. */
const u32 = (value: number): Buffer => Buffer.from(Uint32Array.of(value).buffer);
const u64 = (value: number): Buffer => Buffer.concat([u32(value), u32(0)]);
const text = (value: string): Buffer => Buffer.concat([u64(value.length), Buffer.from(value)]);
const [VERSION, NUMBER, STRING] = [3, 4, 8];

const METADATA = Object.entries({
  'general.architecture': 'llama',
  'llama.context_length': 2048,
  'llama.embedding_length': 32,
  'llama.block_count': 1,
  'llama.attention.head_count': 1,
  'tokenizer.ggml.model': 'llama',
});

export const MODEL: Buffer = Buffer.concat([
  Buffer.from('GGUF'),
  u32(VERSION),
  u64(0),
  u64(METADATA.length),
  ...METADATA.flatMap(([key, value]) =>
    typeof value === 'string'
      ? [text(key), u32(STRING), text(value)]
      : [text(key), u32(NUMBER), u32(value)],
  ),
]);
