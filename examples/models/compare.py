"""Checks the three examples against transformers and timm, and times both sides.

usage: python compare.py FOLDER_OF_THE_BUILT_EXAMPLES SPEECH.wav
The speech must be one channel of 16 bits at 16 kHz, and under 30 seconds.
"""

import os
import re
import statistics
import subprocess
import sys
import tempfile
import time
import wave

import numpy
import timm
import torch
import transformers
from PIL import Image

folder, speech = sys.argv[1:]
TURNS = 5
torch.set_grad_enabled(False)
transformers.logging.set_verbosity_error()


def race(example, arguments, rounds, theirs):
    """Gives both results, after printing the median times of alternating turns."""
    ours, peers = [], []
    for _ in range(TURNS):
        command = [os.path.join(folder, example), *arguments]
        run = subprocess.run(command, env={**os.environ, "ROUNDS": str(rounds)}, capture_output=True, text=True, check=True)
        ours.append(float(re.search(r"([\d.]+) ms", run.stderr)[1]))
        times = []
        for _ in range(rounds):
            start, expected = time.perf_counter(), theirs()
            times.append(1e3 * (time.perf_counter() - start))
        peers.append(statistics.median(times))
    ours, peers = statistics.median(ours), statistics.median(peers)
    print(f"{example}: {ours:.1f} ms, PyTorch {peers:.1f} ms, ratio {peers / ours:.2f}")
    return run.stdout.splitlines(), expected


def agree(lines, expected, count):
    found = numpy.array([[float(number) for number in re.findall(r"-?\d+(?:\.\d+)?", line)[:count]] for line in lines])
    print(f"  the greatest difference is {abs(found - expected.numpy()).max():.1e}")
    numpy.testing.assert_allclose(found, expected, atol=2e-5)


name = "sentence-transformers/all-MiniLM-L6-v2"
tokenizer, bert = transformers.AutoTokenizer.from_pretrained(name), transformers.AutoModel.from_pretrained(name)
sentences = [" ".join(["A cat sleeps on the warm café roof.", "Prices rose again!"][i % 2] for _ in range(1 + i % 3)) for i in range(16)]


def embed():
    batch = tokenizer(sentences, padding=True, return_tensors="pt")
    sums = (bert(**batch).last_hidden_state * batch.attention_mask[..., None]).sum(1)
    return torch.nn.functional.normalize(sums)


lines, vectors = race("embed", sentences, 15, embed)
agree(lines, torch.cat([vectors @ vectors[0, :, None], vectors[:, :4]], 1), 5)

# The middle 95% of this size is the model's own, so that no resizing differs.
resnet = timm.create_model("resnet18.a1_in1k", pretrained=True).eval()
down, across = numpy.mgrid[:235, :235]
pixels = numpy.stack([down, (across // 12 + down // 12) % 2 * 255, across * down % 256], -1).astype(numpy.uint8)
mean, std = (torch.tensor(resnet.pretrained_cfg[key])[:, None, None] for key in ["mean", "std"])
middle = torch.from_numpy(pixels[5:229, 5:229]).permute(2, 0, 1).contiguous()
with tempfile.NamedTemporaryFile(suffix=".png") as file:
    Image.fromarray(pixels).save(file.name)
    lines, top = race("classify", [file.name], 15, lambda: resnet((middle[None] / 255 - mean) / std).softmax(1)[0].topk(5))
agree(lines, torch.stack([top.values, top.indices], 1), 2)

name = "openai/whisper-tiny"
processor, whisper = transformers.AutoProcessor.from_pretrained(name), transformers.WhisperForConditionalGeneration.from_pretrained(name)
with wave.open(speech) as file:
    sound = numpy.frombuffer(file.readframes(file.getnframes()), numpy.int16) / numpy.float32(32768)


def transcribe():
    features = processor(sound, sampling_rate=16000, return_tensors="pt").input_features
    # With its result given, the encoder does not run a second time to find the language.
    ids = whisper.generate(encoder_outputs=whisper.model.encoder(features), task="transcribe")
    return processor.decode(ids[0], skip_special_tokens=True).strip()


lines, text = race("transcribe", [speech], 3, transcribe)
print(f"  {text}")
assert lines == [text], lines
