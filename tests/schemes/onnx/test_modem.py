"""Model files whose graphs were written here, by hand and not by PyTorch: one sound, and the others not."""

import copy
import subprocess
import sys
from collections import deque
from functools import partial

import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper

import hushwave
from hushwave import HushwaveError
from hushwave.measure.theory import qam_ber
from hushwave.schemes.onnx import isolation
from hushwave.schemes.onnx.modem import Ports, to_file

HEAD = '<ir_version: 9, opset_import: ["" : 20, "mine" : 1]>'
QPSK = """
    shape = Constant <value_ints = [-1, 1, 2]> ()
    half = Constant <value_float = 0.5> ()
    root = Constant <value_float = 1.4142135> ()
    centred = Sub(bits, half)
    scaled = Mul(centred, root)
"""
DEMODULATOR = """
g (float[n, 1, 2] received, float[n, 0] key, float[n, 1] noise_var) => (float[n, 2] llr) {
    llr = Flatten(received)
}"""


def modulator(more="", last="scaled"):
    ports = "(float[n, 2] bits, float[n, 0] key) => (float[n, 1, 2] symbols)"
    return onnx.parser.parse_model(f"{HEAD} g {ports} {{ {QPSK} {more} symbols = Reshape({last}, shape) }}")


def write_model(path, graph):
    contents = {
        "modulator": graph if isinstance(graph, bytes) else graph.SerializeToString(),
        "demodulator": onnx.parser.parse_model(HEAD + DEMODULATOR).SerializeToString(),
    }
    to_file(Ports(block_bits=2, block_symbols=1, key_bytes=0), contents).write(path, force=True)
    return path


@pytest.fixture
def load(tmp_path):
    return lambda graph: hushwave.load(write_model(tmp_path / "m", graph))


def test_graphs_of_qpsk_have_its_error_rate(load):
    bits = hushwave.ber(copy.deepcopy(load(modulator())), snr=4, eve=False, errors=2000).bob[0].bits
    assert bits.rate == pytest.approx(qam_ber(2, 4), rel=0.08)


def ints(name, *values):
    return f"{name} = Constant <value_ints = {list(values)}> () "


def doubling(step):
    return ints("d0", 0, 0) + " ".join(f"d{n + 1} = {step.format(f'd{n}')}" for n in range(40))


def square(side):
    return ints("side", side, side) + "a = ConstantOfShape(side) "


BODY = "body = b (int64 i, bool c) => (bool d) { d = Identity(c) }"
WIDE = (
    "a = Constant <value_int = -9000000000000000000> () b = Neg(a) c = Constant <value_int = 9999999999> ()"
)


@pytest.mark.parametrize(
    ("more", "cause"),
    [
        (f'a = Loop <{BODY}> ("", "")', "uses the operator 'Loop'"),
        (f"a = Relu <{BODY}> (bits)", "a subgraph"),
        ("a = mine.Relu(bits)", "uses the operator 'mine.Relu'"),
        ("a = NonZero(bits)", "uses the operator 'NonZero'"),
        ("a = RandomNormalLike(bits)", "draws random numbers"),
        ("a = Relu(b) b = Relu(a)", "before it is made"),
        ("half = Relu(bits)", "defines 'half' twice"),
        ("a = Cast <to = 8> (bits)", "not of real numbers"),
        (square(10**5), "more than 2 GiB"),
        (ints("side", 0, 2**40) + "a = ConstantOfShape(side)", "more than 2 GiB"),
        (doubling("Concat <axis = 0> ({0}, {0})"), "more than 2 GiB"),
        (square(8000) + "b = MatMul(a, a)", "operations"),
        (square(8000) + 'b = Einsum <equation = "ij,jk->ik"> (a, a)', "operations"),
        (
            ints("s", 1, 1, 900, 900) + "a = ConstantOfShape(s) b = Conv <pads = [0, 0, 900, 900]> (a, a)",
            "needs more",
        ),
        ("a = ReduceSum <keepdims = 0> (bits) b = Range(half, a, half)", "unbounded"),
        (
            ints("z", 0) + "a = ReduceSum <keepdims = 0> (bits, z) b = Cast <to = 7> (a) c = Expand(half, b)",
            "unbounded",
        ),
        (f"{WIDE} d = Range(a, b, c)", "counts past"),
        (" ".join(f"r{n} = Relu(bits)" for n in range(10_000)), "more than 10,000 nodes"),
    ],
    ids=lambda text: text[-30:],
)
def test_a_graph_that_is_unbounded_or_not_standard_is_refused(load, more, cause):
    with pytest.raises(HushwaveError, match=f"not a valid model: the modulator .*{cause}"):
        load(modulator(more))


# Shape inference gives the pooled axis 3 elements and the runtime 2, so `side` is 1 or 20,001.
MISPREDICTED_SHAPE = (
    ints("input_shape", 1, 1, 3)
    + ints("three", 3)
    + ints("one", 1)
    + ints("factor", 20_000)
    + """
    mean = ReduceMean <keepdims = 0> (bits) signal = Expand(mean, input_shape)
    pooled = MaxPool <kernel_shape = [2], strides = [2], pads = [1, 1], ceil_mode = 1> (signal)
    count = Size(pooled) difference = Sub(three, count)
    excess = Mul(difference, factor) side = Add(excess, one)
    sides = Concat <axis = 0> (side, side) large = Expand(half, sides)
    total = ReduceSum <keepdims = 0> (large)
    result = Add(scaled, total)
    """
)
OVERFLOWING_DIVISION = (
    ints("smallest", -(2**63))
    + ints("minus_one", -1)
    + "{} real = Cast <to = 1> (quotient) result = Add(scaled, real)"
)
LOAD_AND_MEASURE = """
import resource, sys, hushwave, numpy as np, psutil
try:
    hushwave.load(sys.argv[1]).modulate(np.ones((1, 2)), np.zeros((1, 0)))
except hushwave.HushwaveError as error:
    print(error)
for child in psutil.Process().children():
    child.kill(), child.wait()
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
print(next(line.split()[1] for line in open("/proc/self/status") if line.startswith("VmHWM")))
"""


@pytest.mark.parametrize(
    ("nodes", "cause"),
    [
        (MISPREDICTED_SHAPE, "needs more memory"),
        (OVERFLOWING_DIVISION.format("quotient = Div(smallest, minus_one)"), "SIGFPE"),
        (
            OVERFLOWING_DIVISION.format(
                "ones = Cast <to = 7> (bits) divisor = Mul(ones, minus_one) safe = Min(divisor, minus_one) "
                "quotient = Div(smallest, safe)"
            ),
            "SIGFPE",
        ),
    ],
    ids=["memory", "crash in validation", "crash in inference"],
)
def test_a_graph_cannot_exhaust_memory_or_kill_the_process(tmp_path, nodes, cause):
    path = write_model(tmp_path / "m", modulator(nodes, last="result"))
    output = subprocess.check_output([sys.executable, "-c", LOAD_AND_MEASURE, path], text=True)
    *messages, child_kib, parent_kib = output.splitlines()
    assert [cause in message for message in messages] == [True]
    assert max(int(child_kib), int(parent_kib)) < 500_000


def test_a_model_still_runs_after_another_has_crashed_its_worker(load):
    modem, inputs = load(modulator()), (np.array([[0, 1]]), np.zeros((1, 0)))
    with pytest.raises(HushwaveError, match="SIGFPE"):
        load(modulator(OVERFLOWING_DIVISION.format("quotient = Div(smallest, minus_one)"), last="result"))
    assert modem.modulate(*inputs)[0, 0] == pytest.approx((-1 + 1j) / 2**0.5)


def test_a_worker_starts_with_a_path_object_in_sys_path(load, monkeypatch, tmp_path):
    monkeypatch.setattr(sys, "path", [*sys.path, tmp_path])
    monkeypatch.setattr(isolation, "_idle_workers", deque())
    assert load(modulator()).block_bits == 2


def test_a_timeout_from_a_signal_handler_reaches_the_caller_and_ends_the_worker(load, monkeypatch):
    def raise_timeout(_file):
        raise TimeoutError

    modem = load(modulator())
    process = isolation._idle_workers[-1].process
    monkeypatch.setattr(process, "wait", partial(process.wait, timeout=5))
    monkeypatch.setattr(isolation.pickle, "load", raise_timeout)
    with pytest.raises(TimeoutError):
        modem.modulate(np.ones((1, 2)), np.zeros((1, 0)))
    assert process.poll() is not None


def test_a_stored_graph_that_normalises_over_the_batch_gives_each_block_one_waveform(load, rng):
    nodes = "power = ReduceMean(bits) normalised = Div(scaled, power)"
    modem = load(modulator(nodes, last="normalised"))
    bits, keys = np.array([[1, 1], [0, 1], [1, 1], [1, 0], [1, 1]]), np.zeros((5, 0))
    separately = np.concatenate([modem.modulate(bits[[row]], keys[[row]]) for row in range(5)])
    np.testing.assert_array_equal(modem.modulate(bits, keys), separately)
    np.testing.assert_allclose(np.abs(separately), 2, rtol=0.1)  # Random bits have a mean of 1/2.


def test_a_declared_shape_is_not_believed(load):
    graph = modulator("twice = Concat <axis = 0> (scaled, scaled)", last="twice")
    graph.graph.value_info.append(helper.make_tensor_value_info("twice", TensorProto.FLOAT, [256, 2]))
    with pytest.raises(HushwaveError, match=r"must give float32 \[256, 1, 2\]"):
        load(graph)


@pytest.mark.parametrize("place", ["initializer", "attribute"])
def test_data_in_another_file_is_refused(load, place, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "secret").write_bytes(bytes(4))
    graph, tensor = (
        modulator(),
        TensorProto(name="w", data_type=TensorProto.FLOAT, data_location=TensorProto.EXTERNAL),
    )
    tensor.external_data.add(key="location", value="secret")
    if place == "initializer":
        graph.graph.initializer.append(tensor)
    else:
        graph.graph.node.append(helper.make_node("Constant", [], ["w"], value=tensor))
    with pytest.raises(HushwaveError, match="data in another file"):
        load(graph)


def test_a_graph_that_gives_nan_is_named(load):
    with pytest.raises(HushwaveError, match="modulator gave NaN"):
        load(modulator("a = Log(scaled)", last="a")).modulate(np.zeros((1, 2)), np.zeros((1, 0)))


def test_a_damaged_graph_works_or_is_refused_in_words(load, rng):
    sound, refused = np.frombuffer(modulator().SerializeToString(), np.uint8), 0
    for _ in range(150):
        damaged = sound.copy()
        damaged[rng.integers(len(sound))] = rng.integers(256)
        try:
            assert load(damaged.tobytes()).modulate(np.ones((3, 2)), np.zeros((3, 0))).shape == (3, 1)
        except HushwaveError:
            refused += 1
    assert refused > 50
