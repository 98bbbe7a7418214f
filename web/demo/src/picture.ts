// Keeps the canvas moving.

import type { Painter } from "../wasm/demo.js";

const nextFrame = () => new Promise<number>(requestAnimationFrame);

/** Draws until something fails, except while `isPaused`. The first frame is always drawn. */
export async function animate(
  painter: Painter,
  canvas: HTMLCanvasElement,
  isPaused: () => boolean,
  showTime: (milliseconds: number) => void,
): Promise<never> {
  const { width, height } = canvas;
  const context = canvas.getContext("2d")!;
  let average: number | undefined;
  for (;;) {
    const now = await nextFrame();
    if (average !== undefined && isPaused()) continue;
    // Just outside the Mandelbrot set's cardioid, where the sets are most intricate.
    const angle = 2.2 + 0.7 * Math.sin(now / 9000);
    const re = 0.515 * Math.cos(angle) - 0.2575 * Math.cos(2 * angle);
    const im = 0.515 * Math.sin(angle) - 0.2575 * Math.sin(2 * angle);

    const start = performance.now();
    const pixels = await painter.draw(re, im, width, height);
    const time = performance.now() - start;
    average = average === undefined ? time : 0.8 * average + 0.2 * time;
    showTime(average);
    const bytes = new Uint8ClampedArray(pixels.buffer as ArrayBuffer);
    context.putImageData(new ImageData(bytes, width, height), 0, 0);
  }
}
