"""Records what the `gguf` package makes of one row of random blocks of each type, in gguf_blocks.json."""

import json
from pathlib import Path

import numpy as np
from gguf import GGML_QUANT_SIZES, GGMLQuantizationType, dequantize

# Where a block has its f16 numbers.
FLOATS = {
    "Q8_0": [0],
    "Q4_0": [0],
    "Q4_1": [0, 2],
    "Q5_0": [0],
    "Q5_1": [0, 2],
    "Q4_K": [0, 2],
    "Q5_K": [0, 2],
    "Q6_K": [208],
}

random = np.random.default_rng(0)
cases = {}
for name, places in FLOATS.items():
    kind = GGMLQuantizationType[name]
    values, size = GGML_QUANT_SIZES[kind]
    blocks = random.integers(256, size=(2 if values == 32 else 1, size), dtype=np.uint8)
    for block in blocks:
        for place in places:
            # With three bits, a product of two levels of scales is still an f16.
            scale = random.choice([-7, -3, 5, 6]) / 4096
            block[place : place + 2] = np.array([scale], np.float16).view(np.uint8)
    row = dequantize(blocks.reshape(-1), kind) * 4096
    cases[name] = {"bytes": blocks.flatten().tolist(), "values_times_4096": row.astype(int).tolist()}

lines = [f"{json.dumps(name)}: {json.dumps(case, separators=(',', ':'))}" for name, case in cases.items()]
Path(__file__).with_suffix(".json").write_text("{\n" + ",\n".join(lines) + "\n}\n")
