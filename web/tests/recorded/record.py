"""Records what PyTorch, gguf and transformers give, for the package's tests.

Run it in this folder, with torch, safetensors, gguf and transformers installed.
"""

import json

import gguf
import numpy as np
import torch
import torch.nn.functional as F
from safetensors.torch import save_file
from transformers import AutoModel, AutoTokenizer

torch.manual_seed(0)
DEVICE = {"device": True}


def floats(*shape, low=-2.0, high=2.0, dtype=torch.float32):
    """Multiples of 1/32, which every float type holds exactly."""
    return (torch.randint(int(32 * low), int(32 * high), shape) / 32).to(dtype)


def integers(*shape, low=0, high=3, dtype=torch.int32):
    return torch.randint(low, high, shape).to(dtype)


def encode(value):
    if isinstance(value, torch.Tensor):
        numbers = [float(f"{number:.8g}") for number in value.double().flatten().tolist()]
        numbers = [json.dumps(n) if not np.isfinite(n) else int(n) if n % 1 == 0 else n for n in numbers]
        # PyTorch's indices and counts are our uint32.
        dtype = str(value.dtype).removeprefix("torch.").replace("int64", "uint32")
        return {"dtype": dtype, "shape": list(value.shape), "values": numbers}
    if isinstance(value, (list, tuple)):
        return [encode(member) for member in value]
    if isinstance(value, dict):
        return {key: encode(member) for key, member in value.items()}
    return value


def attend(q, k, v, allowed=True, bias=0.0, scale=None, cap=None):
    k, v = (x.float().repeat_interleave(q.shape[1] // x.shape[1], 1) for x in (k, v))
    scores = q @ k.mT * (scale or q.shape[-1] ** -0.5)
    scores = (cap * torch.tanh(scores / cap) if cap else scores) + bias
    return scores.masked_fill(~torch.as_tensor(allowed), -torch.inf).softmax(-1) @ v


def rotate(x, positions, frequencies):
    angles = positions[:, None] * frequencies
    first, second = x.chunk(2, -1)
    return torch.cat([first * angles.cos() - second * angles.sin(), second * angles.cos() + first * angles.sin()], -1)


def elementwise():
    x, y, positive, unit = floats(2, 3), floats(3, low=0.25), floats(2, 3, low=1.0), floats(2, 3, low=-0.9, high=0.9)
    i, j, mask = integers(2, 3, low=-9, high=9), integers(3, low=1, high=5), floats(2, 3) > 0
    half, odd = x.half(), torch.tensor([1.0, torch.nan, -torch.inf])
    for name in "abs neg sign square floor ceil round trunc exp exp2 expm1 sin cos tan atan sinh cosh asinh erf erfc relu sigmoid tanh".split():
        yield name, [x], getattr(torch, name)(x)
    for name in "sqrt rsqrt reciprocal log log2 log10 log1p acosh".split():
        yield name, [positive], getattr(torch, name)(positive)
    for name in "asin acos atanh".split():
        yield name, [unit], getattr(torch, name)(unit)
    for name in "isnan isinf isfinite".split():
        yield name, [odd], getattr(torch, name)(odd)
    for name in "add sub mul div remainder fmod maximum minimum atan2 hypot eq ne lt le gt ge".split():
        yield name, [x, y], getattr(torch, name)(x, y)
    for name in "add sub mul remainder fmod maximum pow lt".split():
        yield name, [i, j], getattr(torch, name)(i, j)
    for name in "And Or Xor".split():
        yield f"bitwise{name}", [i, 6], getattr(torch, f"bitwise_{name.lower()}")(i, 6)
    yield from [
        ("floorDivide", [i, j], i // j),
        ("sub", [1.5, x], 1.5 - x),
        ("add", [half, half], half + half),
        ("add", [half, y], half + y),
        ("mul", [x.bfloat16(), 0.5], x.bfloat16() * 0.5),
        ("eq", [torch.tensor([0.1, 0.2]).half(), 0.1], torch.tensor([True, False])),
        ("pow", [x, 3], x**3),
        ("pow", [2, x], 2**x),
        ("clamp", [x, -1, y], x.clamp(torch.tensor(-1.0), y)),
        ("bitwiseAnd", [mask, x > 1], mask & (x > 1)),
        ("bitwiseNot", [mask], ~mask),
        ("where", [mask, 0, x], torch.where(mask, 0, x)),
        ("maskedFill", [i, mask, -7], i.masked_fill(mask, -7)),
        ("gelu", [x], F.gelu(x)),
        ("geluTanh", [x], F.gelu(x, approximate="tanh")),
        ("silu", [x], F.silu(x)),
        ("swiglu", [x, positive], F.silu(x) * positive),
        ("arange", [DEVICE, 0, 1, 0.25], torch.arange(0, 1, 0.25)),
        ("arange", [DEVICE, 0, 1, 1 / 41], torch.arange(0, 1, 1 / 41)),
        ("arange", [DEVICE, 1e9, 1e9 + 3], torch.arange(1e9, 1e9 + 3)),
        ("arange", [DEVICE, 3, -3, -2, "int32"], torch.arange(3, -3, -2).int()),
        ("zeros", [DEVICE, [2, 1]], torch.zeros(2, 1)),
        ("full", [DEVICE, [3], -5, "int8"], torch.full([3], -5).to(torch.int8)),
        ("full", [DEVICE, [], 1, "bool"], torch.tensor(True)),
    ]
    for dtype in "float16 bfloat16 int32 int16 int8 bool".split():
        yield "cast", [x, dtype], x.to(getattr(torch, dtype))
    yield "cast", [half, "float32"], x
    yield "cast", [i.to(torch.int8), "uint8"], i.to(torch.uint8)


def moving():
    x, small, ids = floats(2, 3, 2), integers(2, 3, high=200, dtype=torch.uint8), integers(2, 2, 2)
    rows, source, picks = floats(3, 2), floats(2, 2), torch.tensor([[2, 0], [1, 1]])
    return [
        ("reshape", [small, [-1, 2]], small.reshape(-1, 2)),
        ("transpose", [small, 0, 1], small.T),
        ("permute", [x, [2, 0, 1]], x.permute(2, 0, 1)),
        ("narrow", [x.half(), 1, 1, 2], x.half().narrow(1, 1, 2)),
        ("select", [x, -2, 1], x.select(-2, 1)),
        ("expand", [rows[:, :1], [2, 3, 2]], rows[:, :1].expand(2, 3, 2)),
        ("squeeze", [rows[:, :1], 1], rows[:, 0]),
        ("unsqueeze", [rows, -1], rows.unsqueeze(-1)),
        ("unfold", [x, 1, 2, 1], x.unfold(1, 2, 1)),
        ("copy", [small], small),
        ("concat", [[small, small[:1]], 0], torch.cat([small, small[:1]])),
        ("stack", [[rows, -rows], 1], torch.stack([rows, -rows], 1)),
        ("indexSelect", [small, 1, picks[0].int()], small.index_select(1, picks[0])),
        ("gather", [x, 1, ids], x.gather(1, ids.long())),
        ("scatter", [rows, 0, picks, source], rows.scatter(0, picks, source)),
        ("scatterAdd", [rows, 0, picks, source], rows.scatter_add(0, picks, source)),
        ("indexAdd", [rows, 0, picks[1], source], rows.index_add(0, picks[1], source)),
        ("flip", [x, [0, -1]], x.flip(0, -1)),
        ("tril", [x], x.tril()),
        ("triu", [x > 0, -1], (x > 0).triu(-1)),
        ("pad", [ids, [1, 0, 0, 1], {"value": -3}], F.pad(ids, [1, 0, 0, 1], value=-3)),
        ("pad", [rows > 0, [1, 0], {"value": 1}], F.pad(rows > 0, [1, 0], value=True)),
        *[("pad", [x, [1, 1], {"mode": mode}], F.pad(x, [1, 1], mode)) for mode in ("reflect", "replicate", "circular")],
        ("embedding", [picks.int(), rows.bfloat16()], F.embedding(picks, rows.bfloat16())),
    ]


def statistics():
    x, counts = torch.randperm(12).reshape(2, 3, 2) / 4 - 1, integers(9)
    for name in "sum prod argmax argmin mean logsumexp std cumsum cumprod".split():
        yield name, [x, 1], getattr(torch, name)(x, 1)
    yield from [
        ("sum", [x], x.sum()),
        ("sum", [x > 0, [0, -1], True], (x > 0).sum([0, -1], True)),
        ("sum", [x.half(), 0], x.half().sum(0)),
        ("max", [counts], counts.max()),
        ("min", [x, -1], x.amin(-1)),
        ("any", [x > 1, 1], (x > 1).any(1)),
        ("all", [x, 1], x.all(1)),
        ("norm", [x, -1, True], x.norm(dim=-1, keepdim=True)),
        ("variance", [x, 1], x.var(1)),
        ("vectorNorm", [x, 3, 1], torch.linalg.vector_norm(x, 3, 1)),
        ("sort", [x, 1], x.sort(1)),
        ("sort", [counts, -1, True], counts.sort(descending=True, stable=True)),
        ("topk", [x, 2, 1], x.topk(2, 1)),
        ("histc", [x, 3, -1.1, 2], x.histc(3, -1.1, 2).long()),
        ("bincount", [counts, 4], counts.bincount(minlength=4)),
    ]


def transformers():
    x, weight, bias, addend = floats(2, 8), floats(3, 8), floats(3), floats(2, 3)
    gain, shift, a, b = floats(8), floats(8), floats(2, 8), floats(3, 2)
    q, k, v = floats(2, 2, 2, 4), floats(2, 1, 3, 4), floats(2, 1, 3, 4)
    allowed, scores, lengths = torch.tensor([[1, 0, 1], [0, 1, 1]]) > 0, floats(2, 3), torch.tensor([3, 1])
    causal, frequencies = torch.ones(2, 3).tril(1) > 0, torch.tensor([1.0, 0.25])
    return [
        ("softmax", [x], x.softmax(-1)),
        ("logSoftmax", [x, 0], x.log_softmax(0)),
        ("layerNorm", [x, gain.half(), shift], F.layer_norm(x, [8], gain, shift)),
        ("rmsNorm", [x, gain, 0.5], F.rms_norm(x, [8], gain, 0.5)),
        ("matmul", [x, weight.T.half()], x @ weight.T),
        ("linear", [x, weight.bfloat16(), bias], F.linear(x, weight, bias)),
        ("linear", [x.half(), weight.half()], F.linear(x, weight).half()),
        ("linear", [x, weight, bias, {"activation": "silu", "addend": addend}], F.silu(F.linear(x, weight, bias) + addend)),
        ("lora", [x, weight.half(), a, b, 0.5], x @ weight.T + 0.5 * x @ a.T @ b.T),
        ("attention", [q, k.half(), v.half(), {"causal": True}], attend(q, k, v, causal)),
        ("attention", [q, k, v.bfloat16(), {"mask": allowed}], attend(q, k, v, allowed)),
        ("attention", [q, k, v, {"causal": True, "additiveMask": scores}], attend(q, k, v, causal, scores)),
        ("attention", [q, k, v, {"scale": 2, "softCap": 1.5}], attend(q, k, v, scale=2, cap=1.5)),
        ("attention", [q, k, v, {"lengths": lengths}], attend(q, k, v, torch.arange(3) < lengths.view(2, 1, 1, 1))),
        ("rope", [k, {"theta": 16, "start": 5}], rotate(k, torch.arange(5, 8), frequencies)),
        ("rope", [q, {"inverseFrequencies": [1, 0.25], "positions": lengths}], rotate(q, lengths, frequencies)),
    ]


def signals():
    image, sound, pairs = floats(1, 2, 4, 3), floats(1, 2, 5), floats(3, 2)
    filters, bias, gain, variance = floats(2, 2, 2, 2), floats(2), floats(2), floats(2, low=0.5)
    taps, complex_ = filters[..., 0], torch.view_as_complex(pairs)
    return [
        ("conv1d", [sound, taps, bias, {"dilation": 2}], F.conv1d(sound, taps, bias, dilation=2)),
        ("conv2d", [image, filters, bias, {"stride": [2, 1], "padding": 1}], F.conv2d(image, filters, bias, (2, 1), 1)),
        ("conv2d", [image, filters[:, :1], bias, {"groups": 2}], F.conv2d(image, filters[:, :1], bias, groups=2)),
        ("convTranspose1d", [sound, taps, bias, {"stride": 2, "outputPadding": 1}], F.conv_transpose1d(sound, taps, bias, 2, 0, 1)),
        ("convTranspose2d", [image, filters], F.conv_transpose2d(image, filters)),
        ("maxPool1d", [sound, 2, {"dilation": 2, "stride": 1}], F.max_pool1d(sound, 2, 1, dilation=2)),
        ("maxPool2d", [image, 2, {"ceilMode": True}], F.max_pool2d(image, 2, ceil_mode=True)),
        ("avgPool1d", [sound, [2], {"padding": 1}], F.avg_pool1d(sound, 2, padding=1)),
        ("avgPool2d", [image, [3, 2], {"padding": 1, "countIncludePad": False}], F.avg_pool2d(image, (3, 2), None, 1, False, False)),
        ("adaptiveAvgPool2d", [image, [3, 1]], F.adaptive_avg_pool2d(image, (3, 1))),
        ("interpolate", [image, [2, 5]], F.interpolate(image, (2, 5))),
        ("interpolate", [image, 3, "bilinearAligned"], F.interpolate(image, 3, mode="bilinear", align_corners=True)),
        ("batchNorm", [image, bias, variance, gain, -bias], F.batch_norm(image, bias, variance, gain, -bias)),
        ("groupNorm", [image, 1, gain, bias], F.group_norm(image, 1, gain, bias)),
        ("fft", [pairs], torch.view_as_real(torch.fft.fft(complex_))),
        ("ifft", [pairs], torch.view_as_real(torch.fft.ifft(complex_))),
        ("rfft", [sound], torch.view_as_real(torch.fft.rfft(sound))),
        ("irfft", [pairs, 4], torch.fft.irfft(complex_, 4)),
    ]


def write_safetensors():
    names = "float64 float32 float16 bfloat16 int64 int32 int16 int8 uint32 uint16 uint8 bool".split()
    values = torch.tensor([[0, 1, 100], [1, 0, 7]])
    tensors = {name: values.to(getattr(torch, name), copy=True) for name in names}
    tensors |= {"empty": torch.zeros(0, 3), "scalar": torch.tensor(-2.5)}
    tensors |= {"too large": torch.tensor([2**31]), "float8": torch.ones(2).to(torch.float8_e4m3fn)}
    save_file(tensors, "types.safetensors", {"format": "pt"})


def write_gguf():
    """Returns the values of each quantised tensor."""
    writer, expected, random = gguf.GGUFWriter("types.gguf", "test"), {}, np.random.default_rng(0)
    writer.add_custom_alignment(64)
    writer.add_array("tokens", ["\ufeffa", "é"])
    writer.add_uint64("large", 2**63)
    writer.add_float32("eps", 0.25)
    writer.add_bool("flag", True)
    writer.add_tensor("F16", np.arange(6, dtype=np.float16).reshape(2, 3))
    # Each type with the offsets of its f16 scales.
    scales = {"Q4_0": [0], "Q4_1": [0, 2], "Q5_0": [0], "Q5_1": [0, 2], "Q8_0": [0], "Q4_K": [0, 2], "Q5_K": [0, 2], "Q6_K": [208], "Q2_K": []}
    for name, offsets in scales.items():
        kind = gguf.GGMLQuantizationType[name]
        blocks = random.integers(0, 256, (2, gguf.GGML_QUANT_SIZES[kind][1]), dtype=np.uint8)
        for offset in offsets:
            blocks[:, offset : offset + 2] = np.float16([1]).view(np.uint8)
        writer.add_tensor(name, blocks, raw_dtype=kind)
        if offsets:
            expected[name] = encode(torch.tensor(gguf.dequantize(blocks, kind)))
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
    return expected


def minilm():
    name = "sentence-transformers/all-MiniLM-L6-v2"
    sentences = ["What should I cook tonight?", "A pot of lentil soup makes a quick dinner.", "Café 東京"]
    inputs = AutoTokenizer.from_pretrained(name)(sentences, padding=True, return_tensors="pt")
    with torch.no_grad():
        states = AutoModel.from_pretrained(name)(**inputs).last_hidden_state
    embeddings = F.normalize((states * inputs.attention_mask[..., None]).sum(1))
    return {"sentences": sentences, "similarity": float(embeddings[0] @ embeddings[1]), "embeddings": encode(embeddings)}


def write(path, rows):
    with open(path, "w") as file:
        file.write("[\n" + ",\n".join(json.dumps(row, separators=",:") for row in rows) + "\n]\n")


groups = [elementwise, moving, statistics, transformers, signals]
write("operations.json", [encode(case) for group in groups for case in group()])
write("gguf.json", write_gguf().items())
write("minilm.json", minilm().items())
write_safetensors()
