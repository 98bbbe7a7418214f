"""NumPy's and PyTorch's parts in the benchmark. `implementation.rs` has the protocol.

The first argument is `numpy`, or PyTorch's device: `cpu` or `cuda`. The second is the model's folder.
"""

import inspect
import json
import math
import sys
import time

LAUNCHES, LORA_SCALE, EPS, ROPE_BASE, LEARNING_RATE = 100, 2.0, 1e-5, 10_000.0, 1e-3

requests, replies, sys.stdout = sys.stdin.buffer, sys.stdout.buffer, sys.stderr
device, model_folder = sys.argv[1:]


def reply(line, data=b""):
    replies.write(f"{line}\n".encode() + data)
    replies.flush()


try:
    import numpy

    if device != "numpy":
        import torch
        import torch.nn.functional as F

        # The library adds in f32 too.
        torch.backends.cuda.matmul.allow_fp16_reduced_precision_reduction = False
except ImportError as error:
    sys.exit(reply(f"error {error}"))


def numpy_job(operation, a, b=None, *_):
    if operation in ("matmul", "linear"):
        b = b.T if operation == "linear" else b
        out = a @ b
        return lambda: numpy.matmul(a, b, out=out)


def torch_job(operation, *inputs):
    x = [torch.from_numpy(values).to(device) for values in inputs]
    if operation.endswith("_f16") and device == "cuda":
        operation, x = operation.removesuffix("_f16"), [values.half() for values in x]
    match operation:
        case "matmul":
            out = x[0] @ x[1]
            return lambda: torch.matmul(*x, out=out)
        case "linear":
            return lambda: F.linear(*x)
        case "linear_int8" if device == "cpu":
            # Its fast kernels for quantised weights take bf16.
            scales = (x[1].abs().amax(1) / 127).bfloat16()
            weight = (x[1] / scales[:, None]).round().clamp(-127, 127).to(torch.int8)
            return lambda: torch._weight_int8pack_mm(x[0].bfloat16(), weight, scales).float()
        case "linear_int4" if device == "cpu":
            blocks = x[1].unflatten(1, (-1, 32))
            scales = (blocks.abs().amax(2) / 7).bfloat16()
            levels = ((blocks / scales[..., None]).round().clamp(-8, 7) + 8).flatten(1).int()
            weight = torch._convert_weight_to_int4pack_for_cpu(levels, 1)
            scales = torch.stack([scales.T, torch.zeros_like(scales.T)], 2).contiguous()
            return lambda: torch._weight_int4pack_mm_for_cpu(x[0].bfloat16(), weight, 32, scales).float()
        case "attention":
            return lambda: F.scaled_dot_product_attention(*x, is_causal=x[0].shape[2] > 1)
        case "lora":
            return lambda: F.linear(x[0], x[1]).addmm_(F.linear(x[0], x[2]), x[3].T, alpha=LORA_SCALE)
        case "lora_update":
            out = torch.empty_like(x[0])
            return lambda: torch.addmm(x[0], F.linear(x[0], x[1]), x[2].T, alpha=LORA_SCALE, out=out)
        case "softmax":
            out = torch.empty_like(x[0])
            return lambda: torch.softmax(x[0], -1, out=out)
        case "layer_norm":
            return lambda: F.layer_norm(x[0], x[1].shape, x[1], x[2], EPS)
        case "rope":
            tokens, half = x[0].shape[2], x[0].shape[3] // 2
            angles = torch.outer(torch.arange(tokens), ROPE_BASE ** (-torch.arange(half).double() / half))
            cos, sin = (wave(angles).repeat(1, 2).float().to(device) for wave in (torch.cos, torch.sin))
            sin[:, :half] *= -1
            return lambda: (x[0] * cos).addcmul_(x[0].roll(half, -1), sin)
        case "adam":
            x[0].grad = x[1]
            adam = torch.optim.Adam([x[0]], LEARNING_RATE, fused=True)
            return lambda: adam.step() or x[0]
        case "add":
            out = torch.empty_like(x[0])
            return lambda: torch.add(*x, out=out)
        case "sum_rows":
            return lambda: x[0].sum(-1)
        case "sum":
            return lambda: x[0].sum()
        case "launches":
            return lambda: [x[0].sum(-1) for _ in range(LAUNCHES)][-1]
        case "prefill" | "decode" | "training_step":
            return model_job(operation, x[0].long()[None])


def tensor_job(name, *inputs):
    x = [torch.from_numpy(values).to(device) for values in inputs]
    a, b, ids, mask = x[0], x[-1], ((x[-1] + 1) * 512).long(), x[-1] > 0
    fft, back = torch.fft, torch.ops.aten.convolution_backward
    z = torch.view_as_complex(a) if a.shape[-1] == 2 else None
    return {
        "multiply by a number": lambda: a * 0.5,
        "add a row": lambda: a + b,
        "exp": a.exp,
        "sin": a.sin,
        "erf": a.erf,
        "pow": lambda: a.pow(3.0),
        "clamp": lambda: a.clamp(-0.5, 0.5),
        "compare": lambda: a < b,
        "where": lambda: torch.where(mask, a, b),
        "cast": a.bfloat16,
        "arange": lambda: torch.arange(a.numel(), dtype=torch.int32, device=device),
        "var": lambda: a.var(-1),
        "prod": lambda: a.prod(-1),
        "argmin": lambda: a.argmin(-1),
        "logsumexp": lambda: a.logsumexp(-1),
        "norm": lambda: torch.linalg.vector_norm(a, dim=-1),
        "mean of several axes": lambda: a.mean((0, 2, 3)),
        "MSE loss": lambda: F.mse_loss(a, b),
        "BCE loss": lambda: F.binary_cross_entropy_with_logits(a, b),
        "linear backward": lambda: (a @ b, a.T @ x[1], a.sum(0))[1],
        "index_select": lambda: a.index_select(0, ids),
        "gather": lambda: a.gather(1, ids),
        "scatter": lambda: a.scatter(1, ids, b),
        "scatter_add": lambda: a.scatter_add(1, ids, b),
        "index_add": lambda: a.index_add(0, ids, x[1]),
        "masked_fill": lambda: a.masked_fill(mask, 2.0),
        "pad": lambda: F.pad(a, [1] * 4),
        "stack": lambda: torch.stack(x, 1),
        "flip": lambda: a.flip(-1),
        "tril": a.tril,
        "cumsum of rows": lambda: a.cumsum(-1),
        "cumsum": lambda: a.cumsum(0),
        "masked_select": lambda: a.masked_select(mask),
        "sort of rows": lambda: a.sort(stable=True).values,
        "sort": lambda: a.sort(stable=True).values,
        "topk": lambda: a.topk(50).values,
        "histogram": lambda: a.histc(256, -1, 1),
        "random, uniform": lambda: torch.rand_like(a),
        "random, normal": lambda: torch.randn_like(a),
        "random, dropout": lambda: F.dropout(a, 0.1),
        "random, multinomial": lambda: a.abs().multinomial(1),
        "conv2d": lambda: F.conv2d(a, b, padding=1),
        "conv2d, strided": lambda: F.conv2d(a, b, stride=2, padding=1),
        "conv2d, depthwise": lambda: F.conv2d(a, b, padding=1, groups=len(b)),
        "conv2d, backward": lambda: back(*x, [len(b)], [1, 1], [1, 1], [1, 1], False, [0, 0], 1, [True] * 3)[1],
        "conv2d, transposed": lambda: F.conv_transpose2d(a, b, stride=2, padding=1),
        "conv1d": lambda: F.conv1d(a, b, padding=1),
        "max pool": lambda: F.max_pool2d(a, 3, 2, 1),
        "average pool": lambda: F.avg_pool2d(a, 3, 2, 1),
        "batch norm": lambda: F.batch_norm(a, b, b.abs(), b, b, eps=EPS),
        "group norm": lambda: F.group_norm(a, 8, b, b, EPS),
        "resize, nearest": lambda: F.interpolate(a, 112),
        "resize, bilinear": lambda: F.interpolate(a, 112, mode="bilinear"),
        "FFT of rows": lambda: torch.view_as_real(fft.fft(z)),
        "FFT": lambda: torch.view_as_real(fft.fft(z)),
        "FFT, prime": lambda: torch.view_as_real(fft.fft(z)),
        "FFT, real": lambda: torch.view_as_real(fft.rfft(a)),
        "FFT, real inverse": lambda: fft.irfft(z, 400),
    }[name]


def model_job(operation, ids):
    import transformers

    transformers.logging.disable_progress_bar()
    model = transformers.AutoModelForCausalLM.from_pretrained(model_folder, dtype=torch.float32).to(device)

    keyword = "cache" if "cache" in inspect.signature(model.forward).parameters else "past_key_values"

    @torch.inference_mode()
    def read():
        cache = transformers.DynamicCache(config=model.config)
        for part in ids.split(1 if operation == "decode" else ids.shape[1], 1):
            output = model(part, logits_to_keep=1, **{keyword: cache})
            output.logits.argmax().item()
        return output.logits

    if operation != "training_step":
        return read

    import peft

    model = peft.get_peft_model(model, peft.LoraConfig(r=16, lora_alpha=32, target_modules="all-linear"))
    trained = [parameter for parameter in model.parameters() if parameter.requires_grad]
    adam = torch.optim.Adam(trained, LEARNING_RATE, fused=True)

    def step():
        loss = F.cross_entropy(model(ids[:, :-1], use_cache=False).logits[0], ids[0, 1:])
        loss.backward()
        torch.nn.utils.clip_grad_norm_(trained, 1.0)
        adam.step()
        adam.zero_grad()
        return loss.detach()

    return step


def describe():
    if device == "numpy":
        blas = numpy.show_config("dicts")["Build Dependencies"]["blas"]
        return f"NumPy {numpy.__version__} with {blas['name']} {blas['version']}"
    if device == "cuda" and not torch.cuda.is_available():
        return "error it finds no CUDA device"
    return f"PyTorch {torch.__version__} on {torch.cuda.get_device_name() if device == 'cuda' else 'the CPU'}"


def read_input(shape):
    return numpy.frombuffer(requests.read(4 * math.prod(shape)), numpy.float32).reshape(shape).copy()


reply(describe())
while request := requests.readline().decode():
    verb, argument = request.split(" ", 1)
    if verb == "prepare":
        benchmark = json.loads(argument)
        inputs = [read_input(shape) for shape in benchmark["shapes"]]
        try:
            if benchmark["operation"] == "tensor" and device != "numpy":
                job = tensor_job(benchmark["name"], *inputs)
            else:
                job = (numpy_job if device == "numpy" else torch_job)(benchmark["operation"], *inputs)
            result = job and numpy.asarray(job() if device == "numpy" else job().float().cpu())
            reply(f"ok {result.size}", result.tobytes()) if job else reply("no")
        except Exception as error:
            reply(f"error {error!r}")
    else:
        start, count = time.perf_counter(), 0
        while count == 0 or time.perf_counter() - start < float(argument):
            for _ in range(benchmark["queued"]):
                job()
            if device == "cuda":
                torch.cuda.synchronize()
            count += benchmark["queued"]
        reply((time.perf_counter() - start) / count)
