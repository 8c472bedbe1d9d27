import numpy as np
import onnxruntime
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from onnx import TensorProto

from ring_export import quantise
from ring_export.builder import Builder, empty_model
from ring_export.rounding import round_weight
from ring_export.transformer import build_rotation

TOKENS, WIDTH = 16, 64


def one_layer(before, random):
    """`before` and then a linear layer, whose outputs differ a hundredfold in size."""
    shape = (TensorProto.FLOAT, (1, TOKENS, WIDTH))
    model = empty_model({"x": shape}, {"y": shape})
    node = Builder(model.graph, "n")
    weight, (gain, shift, bias) = (random.standard_normal((rows, WIDTH), np.float32) for rows in (WIDTH, 3))
    sizes = np.geomspace(0.1, 10, WIDTH, dtype=np.float32)
    operands = (1 + gain / 10, 20 * shift) if before == "LayerNormalization" else ()
    node("Add", node("MatMul", node(before, "x", *operands), weight * sizes), bias, output="y")
    return model, sizes


def run(model, x):
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.add_session_config_entry("session.x64quantprecision", "1")  # right on a CPU without VNNI too
    return onnxruntime.InferenceSession(model.SerializeToString(), options).run(None, {"x": x})[0][0]


@settings(max_examples=15)
@given(st.sampled_from(["Neg", "Relu", "LayerNormalization"]), st.integers(0, 1), st.integers(0, 1000))
def test_int8_is_accurate_for_each_token_and_output_far_outside_calibration(before, evened, seed):
    random = np.random.default_rng(seed)
    model, sizes = one_layer(before, random)
    *calibration, x = random.standard_normal((9, 1, TOKENS, WIDTH), np.float32)
    quantised = quantise.to_int8(model, [{"x": each} for each in calibration], evened)
    assert "MatMulIntegerToFloat" in {node.op_type for node in quantised.graph.node}
    token_sizes = np.geomspace(1, 1000, TOKENS, dtype=np.float32)[:, None]
    errors = (run(quantised, x * token_sizes) - run(model, x * token_sizes)) / sizes / np.sqrt(WIDTH)
    errors /= 1 if before == "LayerNormalization" else token_sizes
    assert 0 < np.sqrt(np.mean(errors**2)) < 0.025
    assert np.isfinite(run(quantised, 0 * x)).all()


def test_evening_out_helps_where_one_channel_is_far_larger_than_the_rest():
    random = np.random.default_rng(0)
    model, _ = one_layer("Neg", random)
    seen, x = random.standard_normal((2, 1, TOKENS, WIDTH), np.float32)
    seen[..., 5] *= 100
    x[..., 5] *= 100
    plain, evened = (
        run(quantise.to_int8(model, [{"x": seen}], count), x) - run(model, x) for count in (0, 1)
    )
    assert np.abs(evened).mean() < np.abs(plain).mean() / 2


@given(st.integers(0, 1000))
@settings(max_examples=10)
def test_rounding_with_a_covariance_errs_less_on_such_inputs(seed):
    normal = np.random.default_rng(seed).standard_normal
    inputs = normal((500, 4), np.float32) @ normal((4, 70), np.float32) + normal((500, 70), np.float32) / 10
    weight = normal((70, 40), np.float32)
    nearest, informed = (
        (inputs @ (np.multiply(*round_weight(weight, covariance)) - weight)).std()
        for covariance in (None, inputs.T @ inputs)
    )
    assert informed < nearest / 2


def test_the_rotation_commutes_with_layer_norm_and_spreads_an_outlier():
    matrix = torch.from_numpy(build_rotation(256))
    tokens = torch.randn(4, 256, generator=torch.Generator().manual_seed(0)) + 3
    tokens[:, 7] = 100
    norm = torch.nn.LayerNorm(256)
    torch.testing.assert_close(norm(tokens @ matrix) @ matrix.T, norm(tokens), rtol=0, atol=1e-4)
    assert norm(tokens @ matrix).abs().max() < norm(tokens).abs().max() / 3
