// What both pages share. With `?webgpu` in its address, a page takes a software adapter too.

import { type Device, openDevice } from "kernels-web";

export const query = new URLSearchParams(location.search);

export const element = <T extends HTMLElement>(selector: string) =>
  document.querySelector<T>(selector)!;

export const show = (selector: string, text: string) => (element(selector).textContent = text);

export function open(): Promise<Device> {
  if (!query.has("webgpu")) return openDevice();
  return openDevice({ backend: "webgpu" }).catch(() => openDevice());
}

export function describe({ status: { backend, workers }, adapter }: Device): string {
  if (backend === "webgpu") return `WebGPU (${adapter.name})`;
  return `WebAssembly, with ${workers} ${workers === 1 ? "worker" : "workers"}`;
}
