// Chromium's verdict on a shader.

const adapter = await navigator.gpu.requestAdapter();
const limits = {};
for (const name in adapter.limits) limits[name] = adapter.limits[name];
const device = await adapter.requestDevice({
  requiredFeatures: [...adapter.features],
  requiredLimits: limits,
});

/** Its errors, or nothing. The driver is not asked: the conformance tests do that. */
export async function errorsIn(code) {
  device.pushErrorScope("validation");
  const module = device.createShaderModule({ code });
  device.popErrorScope();
  const { messages } = await module.getCompilationInfo();
  const errors = messages.filter(({ type }) => type === "error");
  return errors.map(({ lineNum, message }) => `${lineNum}: ${message}`).join("\n");
}

/** Whether the adapter has what the shader's `enable`s and types ask for. */
export function canCompile(code) {
  const needsNative = /enable wgpu_|\b[fiu]64\b|\d(lf|li|lu)\b/.test(code);
  // A test of the CPU device has more shared memory than any browser.
  const isHuge = /^var<workgroup> .*, \d{6,}>;/m.test(code);
  return (
    !needsNative && !isHuge && (device.features.has("shader-f16") || !/^enable f16/m.test(code))
  );
}
