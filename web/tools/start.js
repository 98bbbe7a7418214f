// Serves the demo, on the port that `PORT` names or on 8080.

import { WEB } from "./cargo.js";
import { serve } from "./serve.js";

const port = process.env.PORT ?? "8080";
try {
  const { origin } = await serve(WEB, { port: Number(port), home: "/demo/" });
  console.log(`The demos are at ${origin}/demo/ and ${origin}/demo/search/`);
} catch (error) {
  console.error(`error: cannot serve on port ${port} (PORT names another): ${error}`);
  process.exitCode = 1;
}
