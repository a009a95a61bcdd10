import operator
from functools import partial

import pytest
import torch
from captum.attr import DeepLift
from torch import nn
from torch.nn import functional as F
from transformers.activations import ACT2FN

from textfocus import TextFocusError
from textfocus.methods.deeplift import attention
from textfocus.methods.deeplift.pairs import Pair
from textfocus.methods.deeplift.passes import contributions
from tiny_models import random_model


def draw(*shape, seed=0):
    return 2 * torch.randn(*shape, dtype=torch.double, generator=torch.manual_seed(seed))


POINT, BASELINE = draw(2, 1, 4, 6)
MIX, WEIGHT, KERNEL = draw(6, 6, seed=1) / 3, draw(6, seed=2), draw(4, 4, 3, seed=3)


def shared_out(operation, point=POINT, baseline=BASELINE):
    """The contributions to each element of the result, checked against the plain function."""

    def function(x):
        return operation(x @ MIX.to(x)).reshape(1, -1)

    values, [change] = contributions(function, point, baseline)
    torch.testing.assert_close(change, (function(point) - function(baseline))[0])
    torch.testing.assert_close(values.flatten(1).sum(1), change, rtol=1e-4, atol=1e-4)
    return values


def in_place(operation):
    """The caller ignores the result, and reads the tensor that was changed."""

    def changed(x):
        copy = x.clone()
        operation(copy, x.flip(-1))
        return copy

    return changed


def written_out_attention(q, k, v, bias=0):
    return (q @ k.mT / 6**0.5 + bias).softmax(-1) @ v


def with_sinks(x):
    scores = torch.cat([x, WEIGHT[:4].view(1, 4, 1)], -1)
    return (scores - scores.max(dim=-1, keepdim=True).values).softmax(-1)[..., :-1]


ELEMENTWISE = {
    **{name: getattr(F, name) for name in ("mish", "leaky_relu", "elu", "selu", "softplus")},
    **{name: getattr(F, name) for name in ("hardswish", "relu6", "logsigmoid", "silu", "gelu")},
    "erf": torch.erf,
    "squared relu": lambda x: F.relu(x).square(),
    "soft cap": lambda x: 3 * torch.tanh(x / 3),
    "clamp": lambda x: x.clamp(min=-1, max=0.5),
    "maximum": lambda x: torch.max(x, WEIGHT),
    "constant over": lambda x: 2 / (x.abs() + 1),
    "tensor over": lambda x: WEIGHT / (x.abs() + 1),
    "exponent": lambda x: 2**x,
}
TWINS = {
    "rms_norm": (
        lambda x: F.rms_norm(x, [6], WEIGHT, 1e-6),
        lambda x: WEIGHT * (x * torch.rsqrt(x.pow(2).mean(-1, keepdim=True) + 1e-6)),
    ),
    "layer_norm": (
        lambda x: F.layer_norm(x, [6], eps=1e-6),
        lambda x: (x - x.mean(-1, True)) / (x.var(-1, correction=0, keepdim=True) + 1e-6).sqrt(),
    ),
    "normalize": (partial(F.normalize, dim=-1), lambda x: x / (x * x).sum(-1, True).sqrt()),
    "softmax": (lambda x: x.softmax(-1), lambda x: (x - x.exp().sum(-1, True).log()).exp()),
    "log_softmax": (lambda x: x.log_softmax(1), lambda x: x - x.exp().sum(1, True).log()),
    "glu": (F.glu, lambda x: x[..., :3] * x[..., 3:].sigmoid()),
    "baddbmm": (
        lambda x: torch.baddbmm(x[..., :4], batch1=x, batch2=x.mT, beta=2, alpha=3),
        lambda x: 2 * x[..., :4] + 3 * (x[:, :, None] * x[:, None]).sum(-1),
    ),
    "einsum": (lambda x: torch.einsum("bik,bjk,k->bij", x, x, WEIGHT), lambda x: x * WEIGHT @ x.mT),
    "convolution": (
        lambda x: F.conv1d(F.pad(x, (2, 0)), KERNEL),
        lambda x: torch.einsum("bitk,oik->bot", F.pad(x, (2, 0)).unfold(-1, 3, 1), KERNEL),
    ),
    "attention with a bias from the text": (
        lambda x: F.scaled_dot_product_attention(x, x.flip(1), x, x[..., :4]),
        lambda x: written_out_attention(x, x.flip(1), x, x[..., :4]),
    ),
    "attention from fixed queries": (
        lambda x: F.scaled_dot_product_attention(MIX[None], x, x),
        lambda x: written_out_attention(MIX[None], x, x),
    ),
    "largest of two": (
        lambda x: x[..., :2].amax(-1),
        lambda x: x[..., 0] + F.relu(x[..., 1] - x[..., 0]),
    ),
    "detach": (lambda x: x * x.detach(), torch.square),
    "mul_": (in_place(torch.Tensor.mul_), lambda x: x * x.flip(-1)),
    "*=": (in_place(operator.imul), lambda x: x * x.flip(-1)),
    "/=": (in_place(operator.itruediv), lambda x: x / x.flip(-1)),
    "**=": (in_place(lambda x, _: operator.ipow(x, 3)), lambda x: x**3),
    "addcmul_": (in_place(lambda x, y: x.addcmul_(y, y)), lambda x: x + x.flip(-1) ** 2),
    "inplace=True": (in_place(lambda x, _: F.relu(x, inplace=True)), F.relu),
    "clamp_ of a view": (
        in_place(lambda x, _: x[:, :2].clamp_(max=0)),
        lambda x: torch.cat([x[:, :2].clamp(max=0), x[:, 2:]], 1),
    ),
    "a test that both passes pass": (
        lambda x: x if x.isfinite().all() else -x,
        torch.clone,
    ),
}


@pytest.mark.parametrize("name", ELEMENTWISE)
def test_an_elementwise_function_takes_the_slope_between_its_ends(name):
    function, (end, start) = ELEMENTWISE[name], (POINT @ MIX, BASELINE @ MIX)
    slopes = (function(end) - function(start)) / (end - start)
    expected = torch.autograd.functional.jacobian(lambda x: (slopes * (x @ MIX)).flatten(), POINT)
    torch.testing.assert_close(shared_out(function), expected * (POINT - BASELINE))


@pytest.mark.parametrize("name", TWINS)
def test_a_rule_equals_those_of_its_written_out_form(name):
    torch.testing.assert_close(*map(shared_out, TWINS[name]))


@pytest.mark.parametrize("name", sorted(set(ACT2FN) - {"xielu"}))
def test_the_activations_of_transformers_add_up(name):
    shared_out(ACT2FN[name].double().requires_grad_(False))


@pytest.mark.parametrize("upper", [True, False])
@pytest.mark.parametrize("left", [True, False])
@pytest.mark.parametrize("unitriangular", [True, False])
def test_a_triangular_solve_adds_up(upper, left, unitriangular):
    options = {"upper": upper, "left": left, "unitriangular": unitriangular}
    shared_out(
        lambda x: torch.linalg.solve_triangular(x[..., :4].exp() / 4 + 1, x[..., 2:], **options)
    )


class Mixture(nn.Module):
    """Each token goes to `chosen` of four experts, as in transformers. None runs all, densely."""

    def __init__(self, chosen):
        super().__init__()
        self.chosen, self.experts = chosen, draw(4, 6, 6, seed=4) / 3

    def forward(self, x):
        shares = (x[0] @ MIX[:, :4]).softmax(-1)
        if self.chosen is None:
            return (shares.T[..., None] * (x @ self.experts).tanh()).sum(0, keepdim=True)
        shares, choices = shares.topk(self.chosen, -1)
        result = torch.zeros_like(x[0])
        for expert, weights in enumerate(self.experts):
            tokens, ranks = torch.where(choices == expert)
            outputs = (x[0, tokens] @ weights).tanh() * shares[tokens, ranks, None]
            result.index_add_(0, tokens, outputs)
        return result[None]


def test_a_mixture_of_experts_adds_up_within_each_token():
    def values_of(chosen):
        network = nn.Sequential(Mixture(chosen), nn.Flatten())
        values, [change] = contributions(network, POINT, BASELINE)
        torch.testing.assert_close(change, (network(POINT) - network(BASELINE))[0])
        assert "forward" not in vars(network[0])
        own_token = change.view(4, 6, 1) * torch.eye(4)[:, None]
        torch.testing.assert_close(values.sum(-1).view(4, 6, 4), own_token)
        return values

    with pytest.raises(TextFocusError, match="'topk' it takes another path"):
        shared_out(Mixture(1).forward)
    assert not torch.allclose(values_of(1), values_of(4))
    torch.testing.assert_close(values_of(4), values_of(None))


def test_attention_sinks_add_up():
    shared_out(with_sinks)


@pytest.mark.filterwarnings("ignore:Setting forward")
def test_it_equals_captum_where_captum_has_every_rule():
    torch.manual_seed(0)
    kinds = (nn.ReLU, nn.ELU, nn.LeakyReLU, nn.Softplus, nn.Tanh, nn.Sigmoid)
    layers = [layer for kind in kinds for layer in (nn.Linear(6, 6), kind())]
    network = nn.Sequential(*layers).double().requires_grad_(False)
    point, baseline = 3 * draw(2, 1, 6)
    ours, _ = contributions(network, point, baseline)
    for target, values in enumerate(ours):
        theirs = DeepLift(network).attribute(point.clone().requires_grad_(), baseline, target)
        torch.testing.assert_close(values, theirs.detach())


def test_a_products_change_is_shared_by_the_other_factors_mean():
    values, [change] = contributions(
        lambda x: x[:, :1] * x[:, 1:], torch.tensor([[3.0, 5.0]]), torch.tensor([[1.0, 1.0]])
    )
    assert (values.flatten().tolist(), change.item()) == ([2 * 3, 4 * 2], 14)


@pytest.mark.parametrize("apart", [90, 200, 5000])
def test_softmax_in_float32_takes_scores_that_lie_far_apart(apart):
    point, baseline = POINT.float() + apart, BASELINE.float()
    values, [change] = contributions(lambda x: x.softmax(-1).flatten(1), point, baseline)
    torch.testing.assert_close(values.flatten(1).sum(1), change, rtol=0, atol=2e-7 * apart)


def test_softmax_keeps_its_type_and_ignores_masked_scores():
    mask = torch.tensor([0, 0, 0, 0, -torch.inf, torch.finfo(torch.float32).min])
    masked = shared_out(lambda x: (x + mask).softmax(-1)[..., :4])
    torch.testing.assert_close(masked, shared_out(lambda x: x[..., :4].softmax(-1)))
    assert attention.softmax(Pair(POINT.half(), BASELINE.half())).value.dtype == torch.half


@pytest.fixture(scope="module")
def deep():
    """The logits of a 24-layer Qwen2 as a function of embeddings, and a text's embeddings."""
    model, _ = random_model("qwen2", num_hidden_layers=24, num_key_value_heads=2)
    model.eval().requires_grad_(False)
    point = model.get_input_embeddings()(torch.arange(10, 22)[None])
    return lambda x: model(inputs_embeds=x).logits, point


@pytest.mark.parametrize("first", ["a word", "fixed", "zero in both", "zero in the text"])
def test_a_deep_model_is_explained_from_an_all_zero_embedding(deep, first):
    logits, point, baseline = deep[0], deep[1].clone(), 0 * deep[1]
    if first in ("fixed", "zero in the text"):
        baseline[:, 0] = point[:, 0]
    if first.startswith("zero"):
        point[:, 0] = 0
    values, [change] = contributions(logits, point, baseline)
    tokens = values.sum(-1).flatten(1)
    torch.testing.assert_close(tokens.sum(1), change, rtol=1e-3, atol=1e-5)
    assert tokens.abs().max() < 10 * change.abs().max()


def test_values_that_blow_up_are_refused(deep):
    logits, point = deep
    with pytest.raises(TextFocusError, match=r"nearly zero\. Try another baseline"):
        contributions(logits, point, 1e-12 * point[:, :1].expand_as(point).flip(-1))


def test_nothing_is_shared_out_where_the_input_is_the_baseline():
    point = POINT.float()
    values, [change] = contributions(lambda x: F.layer_norm(x, [6]).flatten(1), point, point)
    assert not values.any()
    assert not change.any()


class Cube(torch.autograd.Function):
    @staticmethod
    def forward(context, x):
        return x**3


@pytest.mark.parametrize(
    ("function", "cause"),
    [
        (lambda x: x.cumprod(-1), "no rule .* 'cumprod'"),
        (lambda x: torch.einsum("bij,bij,bij->bi", x, x, x), "no rule .* 'einsum'"),
        (lambda x: x.div(2, rounding_mode="floor"), "no rule .* 'div'"),
        (lambda x: F.dropout(x, 0.5), "no rule .* 'dropout'"),
        (lambda x: F.layer_norm(x, [6], x[0, 0]), "no rule .* 'layer_norm'"),
        (lambda x: x + torch.tensor(x.detach().numpy()), "no rule .* 'numpy'"),
        (Cube.apply, "no rule .* 'pow' where it runs without gradients"),
        (lambda x: x * (x > 0), "'gt' it takes another path"),
        (lambda x: x.topk(2).values, "'topk' it takes another path"),
        (lambda x: x.gather(-1, x.max(-1, True).indices), "'max' it takes another path"),
        (lambda x: x + x.to(torch.long), "'to' it takes another path"),
        (lambda x: x * x.data, "'get' it takes another path"),
        (lambda x: x * float(x.sum().detach()), "'float' it takes another path"),
    ],
)
@pytest.mark.filterwarnings("ignore:Converting a tensor")
def test_what_the_rules_cannot_follow_is_refused(function, cause):
    with pytest.raises(TextFocusError, match=cause):
        shared_out(function)


def test_values_that_do_not_add_up_are_refused():
    def hidden_from_the_rules(x):
        with torch._C.DisableTorchFunction():
            return x**3

    with pytest.raises(TextFocusError, match="miss the change"):
        shared_out(hidden_from_the_rules)


@pytest.mark.parametrize("mask", [{}, {"is_causal": True}, {"attn_mask": WEIGHT[None, :4]}])
def test_attention_in_parts_gives_what_it_gives_whole(mask, monkeypatch):
    def attend(x):
        heads = x.view(1, 4, 3, 2).transpose(1, 2)
        return F.scaled_dot_product_attention(heads, heads.flip(2), heads, **mask)

    whole = shared_out(attend)
    monkeypatch.setattr(attention, "_SCORES_AT_ONCE", 32)
    torch.testing.assert_close(shared_out(attend), whole)


def test_a_large_output_hides_no_miss_of_a_small_change():
    """An answer's log-probability may be −70, and its context may change that by only 0.1."""

    def partly_hidden(x):
        with torch._C.DisableTorchFunction():
            hidden = x.detach().tanh()
        return (hidden + x / 10).mean((1, 2))[:, None] - 70

    with pytest.raises(TextFocusError, match="miss the change"):
        contributions(partly_hidden, POINT.abs(), 0 * POINT)
