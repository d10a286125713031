/** An ONNX model whose output `y` is its input `x`. The numbers are the fields of onnx.proto. */
const integer = (field: number, value: number): Buffer => Buffer.of(field << 3, value);

/** Of under 128 bytes, so that its length takes one. */
function nested(field: number, ...parts: (Buffer | string)[]): Buffer {
  const body = Buffer.concat(parts.map((it) => Buffer.from(it)));
  return Buffer.concat([Buffer.of((field << 3) | 2, body.length), body]);
}

const floats = nested(2, nested(1, integer(1, 1), nested(2, nested(1, integer(1, 1)))));
const node = nested(1, nested(1, 'x'), nested(2, 'y'), nested(4, 'Identity'));
const [input, output] = [nested(11, nested(1, 'x'), floats), nested(12, nested(1, 'y'), floats)];
const [irVersion, opset] = [integer(1, 8), nested(8, integer(2, 13))];

export const MODEL: Buffer = Buffer.concat([
  irVersion,
  opset,
  nested(7, node, nested(2, 'identity'), input, output),
]);
