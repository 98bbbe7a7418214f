// Lints the Rust that only a browser's build has.

import { compile } from "./cargo.js";

const packages = ["kernel-runtime", "kernels", "kernels-web", "kernel-tests"];
compile([
  "clippy",
  ...packages.flatMap((name) => ["-p", name]),
  "--lib",
  "--examples",
  "--",
  "-D",
  "warnings",
]);
