"""Time int8 MLP inference in existing runtimes; print one JSON line per measurement.

Engines:
  ort-qgemm  ONNX Runtime, com.microsoft.QGemm (u8 x s8, fused bias and requantization)
  ort-conv   ONNX Runtime, 1x1 channels-last QLinearConv (its symmetric-weight kernels)
  litert     LiteRT with XNNPACK, int8 FULLY_CONNECTED (needs ai-edge-litert)
  torch      PyTorch quantized::linear_relu with FBGEMM (needs torch)

Weights are random, and so are the inputs unless --images gives real ones.
Input is already quantized and bound once, so neither conversion nor copying is timed.
Every engine's output is checked against a NumPy reference before it is timed.
"""

from __future__ import annotations

import argparse
import functools
import itertools
import json
import statistics
import time
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
# One call that runs the batch, and one that reads its result as signed integers.
Engine = tuple[Callable[[], object], Callable[[], Array]]


@dataclass(frozen=True)
class Layer:
    weight: Array  # int8, [out, in]
    bias: Array  # int32
    scale: float  # accumulator to output; activations all have scale 1
    relu: bool


def reference(layers: list[Layer], x: Array) -> Array:
    for layer in layers:
        acc = x.astype(np.float64) @ layer.weight.T + layer.bias
        x = np.rint(acc * layer.scale).clip(*((0, 255) if layer.relu else (-128, 127)))
    return x


def random_layers(sizes: list[int], rng: np.random.Generator) -> list[Layer]:
    layers: list[Layer] = []
    x = rng.integers(0, 128, (256, sizes[0]))
    for i, (n_in, n_out) in enumerate(itertools.pairwise(sizes)):
        weight = rng.integers(-127, 128, (n_out, n_in), dtype=np.int8)
        bias = rng.integers(-1000, 1000, n_out, dtype=np.int32)
        scale = float(np.float32(80 / np.abs(reference(layers, x) @ weight.T).max()))
        layers.append(Layer(weight, bias, scale, relu=i + 2 < len(sizes)))
    return layers


def ort_engine(layers: list[Layer], x: Array, threads: int, conv: bool) -> Engine:
    import onnxruntime as ort
    from onnx import TensorProto, helper, numpy_helper

    constants: dict[str, Array] = {
        "one": np.array(1, np.float32),
        "zu": np.array(0, np.uint8),  # an output zero point of 0 makes the clamp a ReLU
        "zs": np.array(0, np.int8),
        "mid": np.array(128, np.uint8),
    }
    nodes = []
    for i, layer in enumerate(layers):
        constants[f"w{i}"] = layer.weight[:, :, None, None] if conv else layer.weight.T
        constants[f"b{i}"] = layer.bias
        constants[f"s{i}"] = np.array(layer.scale, np.float32)
        inputs = [f"x{i}", "one", "zu", f"w{i}", f"s{i}", "zs"]
        out = ["one", "zu" if layer.relu else "mid"]
        inputs += [*out, f"b{i}"] if conv else [f"b{i}", *out]
        node = helper.make_node(
            "QLinearConv" if conv else "QGemm", inputs, [f"x{i + 1}"], domain="com.microsoft"
        )
        if conv:
            node.attribute.append(helper.make_attribute("channels_last", 1))
        nodes.append(node)
    lead = (1, 1, len(x)) if conv else (len(x),)  # the batch is one row of pixels
    x = x.reshape(*lead, -1)
    y = np.zeros((*lead, len(layers[-1].bias)), np.uint8)
    last = f"x{len(layers)}"
    graph = helper.make_graph(
        nodes,
        "mlp",
        [helper.make_tensor_value_info("x0", TensorProto.UINT8, x.shape)],
        [helper.make_tensor_value_info(last, TensorProto.UINT8, y.shape)],
        [numpy_helper.from_array(value, name) for name, value in constants.items()],
    )
    opsets = [helper.make_opsetid("", 17), helper.make_opsetid("com.microsoft", 1)]
    model = helper.make_model(graph, opset_imports=opsets, ir_version=9)
    options = ort.SessionOptions()
    options.intra_op_num_threads = threads
    options.log_severity_level = 3
    session = ort.InferenceSession(model.SerializeToString(), options, ["CPUExecutionProvider"])
    binding = session.io_binding()
    binding.bind_cpu_input("x0", x)
    binding.bind_output(last, "cpu", 0, np.uint8, y.shape, y.ctypes.data)
    # The native call, because its Python wrapper adds about 20 us (ONNX Runtime 1.32).
    run = functools.partial(session._sess.run_with_iobinding, binding._iobinding, ort.RunOptions())
    return run, lambda: y.reshape(-1, y.shape[-1]).astype(int) - 128


def litert_engine(layers: list[Layer], x: Array, threads: int) -> Engine:
    import flatbuffers
    from ai_edge_litert import schema_py_generated as fb
    from ai_edge_litert.interpreter import Interpreter

    def make(table: Any, **fields: object) -> Any:
        value = table()
        vars(value).update(fields)
        return value

    buffers: list[Any] = [fb.BufferT()]
    tensors: list[Any] = []

    def tensor(shape: tuple[int, ...], scale: float, data: Array | None = None) -> int:
        if data is not None:
            buffers.append(make(fb.BufferT, data=np.frombuffer(data.tobytes(), np.uint8)))
        is_bias = len(shape) == 1
        tensors.append(
            make(
                fb.TensorT,
                shape=list(shape),
                type=fb.TensorType.INT32 if is_bias else fb.TensorType.INT8,
                buffer=0 if data is None else len(buffers) - 1,
                quantization=make(fb.QuantizationParametersT, scale=[scale], zeroPoint=[0]),
            )
        )
        return len(tensors) - 1

    operators = []
    last = tensor(x.shape, 1.0)
    for layer in layers:
        inputs = [last, *(tensor(a.shape, layer.scale, a) for a in (layer.weight, layer.bias))]
        last = tensor((len(x), len(layer.bias)), 1.0)
        options = make(fb.FullyConnectedOptionsT, fusedActivationFunction=int(layer.relu))
        operators.append(
            make(
                fb.OperatorT,
                inputs=inputs,
                outputs=[last],
                builtinOptionsType=fb.BuiltinOptions.FullyConnectedOptions,
                builtinOptions=options,
            )
        )
    op = fb.BuiltinOperator.FULLY_CONNECTED
    code = make(fb.OperatorCodeT, builtinCode=op, deprecatedBuiltinCode=op, version=4)
    graph = make(fb.SubGraphT, tensors=tensors, inputs=[0], outputs=[last], operators=operators)
    model = make(fb.ModelT, version=3, operatorCodes=[code], subgraphs=[graph], buffers=buffers)
    builder = flatbuffers.Builder()
    builder.Finish(model.Pack(builder), b"TFL3")
    interpreter = Interpreter(model_content=bytes(builder.Output()), num_threads=threads)
    interpreter.allocate_tensors()
    interpreter.set_tensor(0, x.view(np.int8))
    return interpreter.invoke, lambda: interpreter.get_tensor(last).astype(int)


def torch_engine(layers: list[Layer], x: Array, threads: int) -> Engine:
    import torch

    torch.set_num_threads(threads)
    torch.backends.quantized.engine = "fbgemm"
    ops, wrap = torch.ops.quantized, torch._make_per_tensor_quantized_tensor
    steps = []
    for layer in layers:
        weight = wrap(torch.from_numpy(layer.weight), layer.scale, 0)
        packed = ops.linear_prepack(weight, torch.from_numpy(layer.bias * layer.scale).float())
        op = ops.linear_relu if layer.relu else ops.linear
        steps.append((op.default, packed, 0 if layer.relu else 128))
    first = wrap(torch.from_numpy(x), 1.0, 0)

    def run() -> Any:
        value = first
        for op, packed, zero_point in steps:
            value = op(value, packed, 1.0, zero_point)
        return value

    return run, lambda: run().int_repr().numpy().astype(int) - 128


ENGINES: dict[str, Callable[[list[Layer], Array, int], Engine]] = {
    "ort-qgemm": functools.partial(ort_engine, conv=False),
    "ort-conv": functools.partial(ort_engine, conv=True),
    "litert": litert_engine,
    "torch": torch_engine,
}


def seconds_per_call(run: Callable[[], object], budget: float) -> list[float]:
    """Mean call time in each of several windows of at least 10 ms."""
    calls, samples = 1, list[float]()
    deadline = time.perf_counter() + budget
    while len(samples) < 3 or time.perf_counter() < deadline:
        start = time.perf_counter()
        for _ in itertools.repeat(None, calls):
            run()
        elapsed = time.perf_counter() - start
        if elapsed < 0.01:
            calls *= 2
        else:
            samples.append(elapsed / calls)
    return samples


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--sizes", default="784-64-32-32-32-10")
    parser.add_argument("--batch", type=int, nargs="+", default=[1, 32, 10000])
    parser.add_argument("--threads", type=int, nargs="+", default=[1, 2])
    parser.add_argument("--engine", choices=ENGINES, nargs="+", default=["ort-qgemm", "ort-conv"])
    parser.add_argument("--seconds", type=float, default=0.5, help="per measurement")
    parser.add_argument("--images", help="an .npy file of pixels, one image a row")
    args = parser.parse_args()

    warnings.filterwarnings("ignore")  # PyTorch's quantized tensors are deprecated
    rng = np.random.default_rng(0)
    sizes = [int(n) for n in args.sizes.split("-")]
    layers = random_layers(sizes, rng)
    for name, threads, batch in itertools.product(args.engine, args.threads, args.batch):
        x = rng.integers(0, 128, (batch, sizes[0]), dtype=np.uint8)
        if args.images:
            x = np.load(args.images)[:batch] >> 1
        run, result = ENGINES[name](layers, x, threads)
        run()
        run()
        error = int(np.abs(result()[:64] - reference(layers, x[:64])).max())
        if error > 2:  # runtimes round differently, so small differences are expected
            raise SystemExit(f"{name}: output differs from the reference by {error}")
        samples = seconds_per_call(run, args.seconds)
        row = {
            "engine": name,
            "sizes": sizes,
            "batch": batch,
            "threads": threads,
            "best_images_per_s": round(batch / min(samples)),
            "median_images_per_s": round(batch / statistics.median(samples)),
            "max_error_lsb": error,
        }
        print(json.dumps(row), flush=True)
        del run, result  # stop this engine's spinning worker threads


if __name__ == "__main__":
    main()
