"""Records what PyTorch computes for each operation of these families, in recorded.json."""

import json
from pathlib import Path

import torch
import torch.nn.functional as F

torch.manual_seed(0)
torch.set_default_dtype(torch.float64)
cases = []


def random(*shape):
    """Values that each float type holds exactly."""
    return (torch.randn(shape) * 16).round().clamp(-63, 63) / 16


def positive(*shape):
    return random(*shape).abs() + 1 / 16


def indices(below, *shape):
    return torch.randint(below, shape)


def encode(tensor):
    tensor = torch.view_as_real(tensor) if tensor.is_complex() else tensor
    return [list(tensor.shape), [float(f"{value:.7g}") for value in tensor.flatten().tolist()]]


def record(name, inputs, outputs, options=()):
    outputs = [outputs] if torch.is_tensor(outputs) else outputs
    cases.append([name, list(options), [encode(x) for x in inputs], [encode(y) for y in outputs]])


def backward(name, function, inputs, options=(), wanted=None):
    """The result's gradient is the last input. The result is the first output."""
    leaves = [x.requires_grad_() for x in inputs[:wanted]]
    y = function(*inputs)
    grad = random(*y.shape)
    record(name, [*inputs, grad], [y, *torch.autograd.grad(y, leaves, grad)], options)


def each(x, names, *arguments):
    return [getattr(torch, name)(x, *arguments) for name in names.split()]


x = torch.cat([random(4), torch.tensor([0, 0.5, -2.5])])
anywhere = "abs neg sign square floor ceil round trunc exp exp2 expm1 sin cos tan atan sinh cosh asinh erf erfc"
record("anywhere", [x], each(x, anywhere))
x = positive(2, 4)
record("positive", [x], [*each(x, "sqrt rsqrt reciprocal log log2 log10 log1p"), x.pow(1.5)])
x = torch.tensor([-0.875, 0.25, 0.0625])
record("inverse", [x, x + 2], [*each(x, "asin acos atanh"), (x + 2).acosh()])
a, b = random(2, 1, 3), torch.tensor([[1.5, -0.75, 0.25], [-2, 1, 3]])
b[1, 0] = a[0, 0, 0]
record("binary", [a, b], each(a, "add sub mul div floor_divide remainder fmod maximum minimum atan2 hypot eq ne lt le gt ge", b))
record("operators", [a, b], [a + 2, 2 - a, a * b, 3 / b, -a, a.clamp(-0.5, 0.25), torch.where(a > b, a, b), a.masked_fill(a < 0, 9)])
record("arange", [a], [torch.arange(-1, 0.7, 0.25), torch.arange(0, 0.3, 0.1)])
x = random(3, 2, 5)
statistics = "sum mean var std logsumexp amax amin"
record("statistics", [x], [*each(x, statistics, (0, 2)), x.prod(1), x.argmin(2), x.var(1, keepdim=True), *torch.var_mean(x, 0, correction=0)])
record("norms", [x], [x.norm(dim=2), *[torch.linalg.vector_norm(x, order, (0, 2)) for order in [0, 1, 3, torch.inf, -torch.inf]]])
record("truth", [x], [(x > 1).any(2), (x > -1).all(2), (x > 0).sum(0)])
for option, reduction in enumerate(["mean", "sum", "none"]):
    backward("mse", lambda x, t: F.mse_loss(x, t, reduction=reduction), [random(2, 3), random(2, 3)], [option], 1)
    inputs = [8 * random(2, 3), indices(5, 2, 3) / 4]
    backward("bce", lambda x, t: F.binary_cross_entropy_with_logits(x, t, reduction=reduction), inputs, [option], 1)
backward("linear", F.linear, [random(2, 2, 3), random(4, 3), random(4)])

x = random(3, 4, 2)
for axis in range(3):
    ids, source = indices(x.shape[axis], 2, 3, 2), random(3, 3, 2)
    record("gather", [x, ids, source], [x.gather(axis, ids), x.scatter(axis, ids, source), x.scatter_add(axis, ids, source)], [axis])
    ids = indices(x.shape[axis], 5)
    source = random(*x.index_select(axis, ids).shape)
    record("index", [x, ids, source], [x.index_select(axis, ids), x.index_add(axis, ids, source)], [axis])
x = random(1, 3, 4)
record("pad", [x], [F.pad(x, [1, 2, 2, 0], value=7), *[F.pad(x, [1, 2, 2, 0], mode) for mode in ["reflect", "replicate", "circular"]]])
x = random(2, 3, 4)
record("arrange", [x], [torch.stack([x[0], x[1]], -1), *x.split(3, 2), x.flip([0, 2]), x.flip(1), x.tril(), x.tril(-1), x.triu(2)])
for axis in [1, -1]:
    ordered = [*x.sort(dim=axis, stable=True), *x.sort(dim=axis, descending=True, stable=True), x.topk(2, axis).values]
    record("ordered", [x], [x.cumsum(axis), x.cumprod(axis), *ordered], [axis])
record("counted", [x], [x.masked_select(x[0] > 0), x.histc(6, -1.5, 1.5), (x.abs() * 2).long().flatten().bincount(minlength=9)])

# The options are the stride, the padding, the dilation and the output's padding, each for two axes, and the groups.
for channels, options in [
    ((2, 3), [1, 1, 0, 0, 1, 1, 0, 0, 1]),
    ((3, 6), [2, 3, 1, 2, 2, 1, 1, 2, 3]),
    ((2, 6), [2, 2, 2, 0, 2, 2, 1, 0, 2]),
]:
    stride, padding, dilation, extra, groups = options[0:2], options[2:4], options[4:6], options[6:8], options[8]
    x, weight, bias = random(2, channels[0], 5, 4), random(channels[1], channels[0] // groups, 3, 2), random(channels[1])
    backward("conv2d", lambda *inputs: F.conv2d(*inputs, stride, padding, dilation, groups), [x, weight, bias], options)
    inputs = [random(channels[1], 2, 3), weight, random(channels[0])]
    record("conv_transpose2d", inputs, F.conv_transpose2d(*inputs, stride, padding, extra, groups, dilation), options)
    inputs = [random(channels[0], 7), random(channels[1], channels[0] // groups, 3), bias]
    backward("conv1d", lambda *inputs: F.conv1d(*inputs, stride[0], padding[0], dilation[0], groups), inputs, options)
    inputs = [random(2, channels[1], 3), inputs[1], random(channels[0])]
    record("conv_transpose1d", inputs, F.conv_transpose1d(*inputs, stride[0], padding[0], extra[0], groups, dilation[0]), options)
for options in [(2, 2, 0, 0, 1), (3, 2, 1, 1, 1), (3, 3, 1, 1, 0)]:
    size, stride, padding, ceil, counted = options
    x = random(2, 6, 5)
    backward("max_pool2d", lambda x: F.max_pool2d(x, size, stride, padding, ceil_mode=bool(ceil)), [x], options)
    backward("avg_pool2d", lambda x: F.avg_pool2d(x, size, stride, padding, bool(ceil), bool(counted)), [x], options)
    pooled = [F.max_pool1d(x[:1], size, stride, padding, 2, bool(ceil)), F.avg_pool1d(x[:1], size, stride, padding, bool(ceil), bool(counted))]
    record("pool1d", [x[:1]], pooled, options)
x, weight, bias, mean, var = random(2, 4, 3), random(4), random(4), random(4), positive(4)
normed = [F.batch_norm(x, mean, var, weight, bias, eps=0.1), *[F.group_norm(x, groups, weight, bias, 0.1) for groups in [1, 2]]]
record("channel_norms", [x, mean, var, weight, bias], normed)
for size in [(7, 3), (1, 1), (2, 10)]:
    x = random(1, 1, 4, 5)
    resized = [F.interpolate(x.float(), size, mode=mode) for mode in ["nearest", "nearest-exact", "bilinear", "area"]]
    record("interpolate", [x], [*resized, F.interpolate(x, size, mode="bilinear", align_corners=True), F.adaptive_avg_pool2d(x, size)], size)
for n in [1, 2, 11, 12]:
    x = random(2, n, 2)
    z = torch.view_as_complex(x)
    record("fft", [x], [torch.fft.fft(z), torch.fft.ifft(z), torch.fft.rfft(x[..., 0]), *[torch.fft.irfft(z, n) for n in [6, 7]]])

lines = ",\n".join(json.dumps(case, separators=",:").replace(".0,", ",").replace(".0]", "]") for case in cases)
Path(__file__).with_suffix(".json").write_text(f'{{"made_with": "PyTorch {torch.__version__}", "cases": [\n{lines}\n]}}\n')
