// An ONNX model of one product, encoded by hand. The numbers are the fields of `onnx.proto`.

const number = (/** @type {number} */ field, /** @type {number} */ value) => [field << 3, value];

/**
 * Every message here is under 128 bytes, so its length takes one.
 * @param {number} field
 * @param {...(string | number[])} parts
 */
function message(field, ...parts) {
  const bytes = parts.flatMap((part) =>
    typeof part === "string" ? [...new TextEncoder().encode(part)] : part,
  );
  return [(field << 3) | 2, bytes.length, ...bytes];
}

const floatTensor = (/** @type {number} */ field, /** @type {string} */ name) =>
  message(field, message(1, name), message(2, message(1, number(1, 1))));

const node = message(1, message(1, "a"), message(1, "b"), message(2, "c"), message(4, "MatMul"));
const graph = message(
  7,
  node,
  message(2, "product"),
  floatTensor(11, "a"),
  floatTensor(11, "b"),
  floatTensor(12, "c"),
);
const [irVersion, opset] = [number(1, 8), message(8, number(2, 17))];

/** `c = a·b`, for any shapes. */
export const MATMUL = Uint8Array.from([...irVersion, ...graph, ...opset]);
