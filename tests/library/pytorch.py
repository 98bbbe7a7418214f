"""Records what PyTorch computes for each of the library's conventions, in pytorch.json."""

import json
import math
from pathlib import Path

import torch
import torch.nn.functional as F
import transformers
from transformers.models.gptj.modeling_gptj import apply_rotary_pos_emb as rotate_interleaved
from transformers.models.llama.modeling_llama import apply_rotary_pos_emb as rotate_halves

torch.manual_seed(0)
torch.set_default_dtype(torch.float64)
cases = {}


def random(*shape):
    return (torch.randn(shape) * 16).round() / 16


def encode(tensor):
    values = [float(f"{value:.8g}") for value in tensor.flatten().tolist()]
    return {"shape": list(tensor.shape), "values": values}


def record(name, inputs, outputs):
    cases[name] = {"inputs": [encode(x) for x in inputs], "outputs": [encode(y) for y in outputs]}


def forward(name, function, *inputs):
    record(name, inputs, [function(*inputs)])


def backward(name, function, *inputs, frozen=()):
    """The result's gradient is the last input. The result is the first output."""
    leaves = [x.requires_grad_() for i, x in enumerate(inputs) if i not in frozen]
    y = function(*inputs)
    grad = random(*y.shape)
    record(name, [*inputs, grad], [y, *torch.autograd.grad(y, leaves, grad)])


def optimise(name, make):
    param, grads = random(5).requires_grad_(), [random(5) for _ in range(3)]
    start, optimiser = param.detach().clone(), make([param])
    for param.grad in grads:
        optimiser.step()
    record(name, [start, *grads], [param])


for name in ["relu", "gelu", "silu", "sigmoid", "tanh"]:
    backward(name, getattr(F, name), torch.cat([3 * random(5), torch.zeros(1)]))
backward("gelu_tanh", lambda x: F.gelu(x, approximate="tanh"), 3 * random(6))
backward("swiglu", lambda gate, up: F.silu(gate) * up, random(4), random(4))
backward("softmax", lambda x: x.softmax(1), random(2, 3, 2))
backward("log_softmax", lambda x: x.log_softmax(0), random(3, 2))
backward("layer_norm", lambda x, w, b: F.layer_norm(x, [3], w, b, 0.1), random(2, 3), random(3), random(3))
backward("rms_norm", lambda x, w: F.rms_norm(x, [3], w, 0.1), random(2, 3), random(3))
backward("embedding", lambda w: F.embedding(torch.tensor([[2, 0], [2, 2]]), w), random(3, 2))
targets = torch.tensor([[2, -100], [0, 1]])
for reduction in ["mean", "sum", "none"]:
    backward(f"cross_entropy_{reduction}", lambda x: F.cross_entropy(x, targets, reduction=reduction), random(2, 3, 2))

forward("matmul", torch.matmul, random(2, 1, 2, 3), random(2, 3, 2))
forward("addmm", lambda a, b, c: torch.addmm(c, a, b, alpha=0.5, beta=2), random(2, 3), random(3, 2), random(2, 1))
forward("linear", lambda x, w, b: F.gelu(F.linear(x, w, b)), random(2, 3), random(4, 3), random(4))
forward("views", lambda x: torch.concat([x.permute(2, 0, 1), x[0].expand(2, 2, 3, 2)[0].transpose(1, 2)], -2), random(2, 3, 2))
x = random(2, 3, 2)
record("reductions", [x], [x.sum(1), x.mean(0), x.amax(-1), x.amin(1), x.sum(), x.argmax(1), x.argmax()])
backward(
    "lora",
    lambda x, w, a, b: F.linear(x, w) + 0.5 * F.linear(F.linear(x, a), b),
    *[random(2, 2, 3), random(4, 3), random(2, 3), random(4, 2)],
    frozen=[1],
)
backward("lora_residual", lambda x, a, b: x + 0.5 * F.linear(F.linear(x, a), b), random(2, 3), random(2, 3), random(3, 2))

angles = torch.arange(7, 10)[None, :, None] * 100.0 ** (-torch.arange(0, 4, 2) / 4)
doubled = torch.cat([angles, angles], -1)
backward("rope", lambda x: rotate_halves(x, x, doubled.cos(), doubled.sin())[0], random(1, 2, 3, 4))
forward(
    "rope_interleaved_partial",
    lambda x: torch.cat([rotate_interleaved(x[..., :4].transpose(1, 2), angles.sin(), angles.cos()).transpose(1, 2), x[..., 4:]], -1),
    random(1, 1, 3, 6),
)

age = torch.arange(1, 3)[:, None] - torch.arange(3)
for name, options in {
    "attention": {},
    "attention_causal": {"attn_mask": age >= 0},
    "attention_window": {"attn_mask": (age >= 0) & (age < 2), "scale": 0.3},
    "attention_boolean": {"attn_mask": torch.tensor([[True, False, True], [False] * 3])},
    "attention_additive": {"attn_mask": torch.tensor([[0.5, -math.inf, -1]])},
}.items():
    backward(
        name,
        lambda q, k, v: F.scaled_dot_product_attention(q, k, v, enable_gqa=True, **options),
        *[random(1, 4, 2, 2), random(1, 2, 3, 2), random(1, 2, 3, 2)],
    )

optimise("adam", lambda params: torch.optim.Adam(params, 0.1, weight_decay=0.3))
optimise("adamw", lambda params: torch.optim.AdamW(params, 0.1, (0.8, 0.9), 0.01, 0.3))
optimise("sgd", lambda params: torch.optim.SGD(params, 0.1, 0.9, weight_decay=0.3))
optimise("sgd_nesterov", lambda params: torch.optim.SGD(params, 0.1, 0.9, nesterov=True))
params, grads = [random(3), random(2, 2)], [random(3), random(2, 2)]
for param, grad in zip(params, grads):
    param.grad = grad.clone()
record("clip", grads, [torch.nn.utils.clip_grad_norm_(params, 0.5), *[param.grad for param in params]])

versions = f"PyTorch {torch.__version__}, transformers {transformers.__version__}"
lines = [f'"{name}": {json.dumps(case, separators=",:")}' for name, case in cases.items()]
text = f'{{"made_with": "{versions}", "cases": {{\n' + ",\n".join(lines) + "\n}}\n"
Path(__file__).with_suffix(".json").write_text(text)
