// Serves a folder to this machine alone.

import { once } from "node:events";
import { readFile, stat } from "node:fs/promises";
import { createServer } from "node:http";
import { basename, extname, join, normalize, sep } from "node:path";

/** @type {Record<string, string>} */
const TYPES = {
  ".css": "text/css",
  ".html": "text/html; charset=utf-8",
  ".js": "text/javascript",
  ".mjs": "text/javascript",
  ".wasm": "application/wasm",
};

/**
 * @param {string} root
 * @param {{ port?: number, headers?: Record<string, string>, home?: string,
 *   mounts?: Record<string, string> }} [options] Port 0 is any free one. `/` leads to `home`.
 *   `mounts` has other folders, each by the first segment of its address.
 */
export async function serve(root, { port = 0, headers = {}, home, mounts = {} } = {}) {
  const server = createServer(async (request, response) => {
    try {
      const { pathname, search } = new URL(request.url ?? "/", "http://localhost");
      // An absolute path keeps no `..` once it is normalised.
      const path = normalize(decodeURIComponent(pathname).replace(/\/$/, "/index.html"));
      const redirect = (/** @type {string} */ to) =>
        response.writeHead(302, { Location: to + search }).end();
      if (home && pathname === "/") return redirect(home);
      const [, first, ...rest] = path.split(sep);
      const file = Object.hasOwn(mounts, first) ? join(mounts[first], ...rest) : join(root, path);
      if ((await stat(file)).isDirectory()) return redirect(`${basename(pathname)}/`);
      const body = await readFile(file);
      const type = TYPES[extname(path)] ?? "application/octet-stream";
      response
        .writeHead(200, { "Content-Type": type, "Content-Length": body.length, ...headers })
        .end(body);
    } catch {
      response.writeHead(404, { "Content-Type": "text/plain" }).end("There is no such file.\n");
    }
  });
  await once(server.listen(port, "127.0.0.1"), "listening");
  const address = /** @type {import("node:net").AddressInfo} */ (server.address());
  const close = () => server.close().closeAllConnections();
  return { origin: `http://localhost:${address.port}`, close };
}
