"""Hook points show what the model computes, and patches change it."""

import math

import pytest

from tests.export.loading import PATTERNS, Loaded, compiled, torch
from tests.models import random_model

ATTENTION = ["q", "k", "v", "attn_scores", "pattern", "z"]
BLOCK = ["resid_pre", "attn_out", "resid_mid", "mlp_in", "mlp_out", "resid_post"]
NAMES = [
    "hook_embed",
    *(f"blocks.0.attn.hook_{name}" for name in ATTENTION),
    *(f"blocks.0.hook_{name}" for name in BLOCK),
    *(f"blocks.0.{mlp}.hook_{name}" for mlp in ("mlp", "mlp.0", "mlp.1") for name in ("pre", "post")),
    *(f"blocks.0.{norm}.hook_{name}" for norm in ("ln1", "ln2") for name in ("scale", "normalized")),
    "unembed.hook_out",
]


@pytest.fixture(scope="module")
def dense(tmp_path_factory):
    model = random_model(0, "float32", "soft", layer_norm=True, hidden=(9, 8))
    return Loaded(model, tmp_path_factory.mktemp("dense"))


@pytest.fixture(scope="module", params=["eager", "sdpa"])
def contains_a(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp("latch")
    return Loaded(compiled("[ab]*a[ab]*"), folder, attn_implementation=request.param)


def test_the_cache_has_the_names_and_shapes_of_transformer_lens(dense):
    cache = dense.cache("abb")
    assert set(cache) == set(NAMES) == set(dense.model.hook_dict)
    shapes = [tuple(cache[f"blocks.0.attn.hook_{name}"].shape) for name in ATTENTION]
    assert shapes == [(5, 2, 2)] * 3 + [(2, 5, 5)] * 2 + [(5, 2, 2)]
    q, k, v, scores, pattern, z = (cache[f"blocks.0.attn.hook_{name}"] for name in ATTENTION)
    later = torch.ones(5, 5).triu().bool()
    torch.testing.assert_close(scores, torch.einsum("qhd,khd->hqk", q, k).masked_fill(later, -math.inf))
    torch.testing.assert_close(pattern, scores.softmax(-1).nan_to_num())
    torch.testing.assert_close(z, torch.einsum("hqk,khv->qhv", pattern, v))


@pytest.mark.filterwarnings("ignore:a patched pattern")
@pytest.mark.parametrize("name", NAMES)
def test_a_patch_at_any_point_reaches_the_logit(dense, name):
    batch, noise = dense.batch(["abba"]), torch.Generator().manual_seed(0)
    plain = dense.model(**batch).logits

    def returned(activation, hook):
        assert hook.name == name
        return activation + torch.rand(activation.shape, generator=noise.manual_seed(0))

    def in_place(activation, hook):
        activation.copy_(returned(activation, hook))

    first, second = (
        dense.model.run_with_hooks(**batch, fwd_hooks=[(name, f)]).logits for f in (returned, in_place)
    )
    assert torch.equal(first, second) and not torch.equal(first, plain)
    assert torch.equal(dense.model(**batch).logits, plain)


@pytest.mark.parametrize("profile", PATTERNS)
def test_looking_changes_no_bit(tmp_path, profile):
    loaded = Loaded(compiled(PATTERNS[profile]), tmp_path)
    batch = loaded.batch(["abbaab" * 5, "ab"], padding_side="left")
    plain = loaded.model(**batch, output_hidden_states=True)
    watched, cache = loaded.model.run_with_cache(**batch, output_attentions=True)
    assert torch.equal(plain.logits, watched.logits) and plain.attentions is None
    assert torch.equal(plain.hidden_states[0], cache["hook_embed"])
    for i, (state, pattern) in enumerate(zip(plain.hidden_states[1:], watched.attentions, strict=True)):
        assert torch.equal(state, cache[f"blocks.{i}.hook_resid_post"])
        assert torch.equal(pattern, cache[f"blocks.{i}.attn.hook_pattern"])
        assert torch.equal(pattern[1, :, -4:, -4:], loaded.cache("ab")[f"blocks.{i}.attn.hook_pattern"])
        assert not pattern[1, :, :, :-4].any() and not pattern.triu().any()


@pytest.mark.parametrize("kind", ["sliding", "sharp", "soft"])
def test_patched_scores_are_summed_as_the_models_own(tmp_path, kind):
    loaded = Loaded(random_model(1, attention=kind), tmp_path)
    name, z = "blocks.0.attn.hook_attn_scores", "blocks.0.attn.hook_z"
    wanted = loaded.cache("abbab")
    hooks = [("blocks.0.attn.hook_q", lambda q, hook: q * 0), (name, lambda _, hook: wanted[name][None])]
    with loaded.model.hooks(hooks):
        assert torch.equal(loaded.cache("abbab")[z], wanted[z])


def test_a_sliding_head_reads_the_position_before(tmp_path):
    pattern = Loaded(compiled(PATTERNS["sliding"]), tmp_path).cache("abb")["blocks.0.attn.hook_pattern"]
    assert torch.equal(pattern[0], torch.ones(4).diag(-1))


def test_a_sharp_head_ignores_keys_once_its_denominator_stalls(tmp_path):
    cache = Loaded(compiled("[ab]*a[ab]*"), tmp_path).cache("a" * 300)
    assert cache["blocks.0.attn.hook_pattern"][0, -1].tolist() == [0] + [1 / 256] * 256 + [0] * 45


@pytest.mark.parametrize(("point", "value"), [("attn_scores", -math.inf), ("pattern", 0)])
def test_knocking_out_a_key_flips_the_verdict(contains_a, point, value):
    def knock_out(activation, hook):
        activation[..., 2] = value

    hooks = [(f"blocks.0.attn.hook_{point}", knock_out)]
    assert contains_a.verdicts(["bab", "abb", "bbb"], hooks) == [False, True, False]


def test_an_edit_in_place_leaves_earlier_activations_alone(contains_a):
    wanted = contains_a.cache("ab")["hook_embed"]
    with contains_a.model.hooks([("blocks.0.hook_resid_pre", lambda x, hook: x.zero_())]):
        assert torch.equal(contains_a.cache("ab")["hook_embed"], wanted) and wanted.any()


@pytest.mark.parametrize("layer_norm", [False, True])
@pytest.mark.parametrize("profile", PATTERNS)
def test_slots_hold_the_cascades_wires(tmp_path, profile, layer_norm):
    result, word = compiled(PATTERNS[profile], layer_norm=layer_norm), "aabbabba"
    loaded = Loaded(result, tmp_path)
    cache, wires = loaded.cache(word), list(result.cascade.trace(result.dfa.alphabet.encode(word)))
    assert [vars(slot) for slot in loaded.model.slots] == [vars(slot) for slot in result.slots]
    for slot in filter(lambda slot: slot.wire, loaded.model.slots):
        assert loaded.model.slot(slot.wire) == slot
        for hook in slot.hooks:
            assert cache[hook][1:, slot.index].tolist() == [value[slot.wire] for value in wires[1:]]
            assert loaded.model.slots_at(hook)[slot.index] == slot.name


def test_mistakes_are_named_and_leave_no_hook_behind(contains_a):
    model, batch = contains_a.model, contains_a.batch(["ab"])
    with pytest.raises(KeyError, match=r"nearest are 'blocks\.0\.hook_resid_mid'"):
        model.run_with_hooks(**batch, fwd_hooks=[("hook_embed", print), ("blocks.0.resid_mid", print)])
    with pytest.raises(ValueError, match="hook_embed must return None or a tensor of shape"):
        model.run_with_hooks(**batch, fwd_hooks=[("hook_embed", lambda x, hook: x[0])])
    with pytest.raises(KeyError, match="no slot is named 'a'"):
        model.slot("a")
    assert not any(point.watched for point in model.hook_dict.values())


def test_labels_give_a_loss_and_outputs_can_be_tuples(contains_a):
    batch = contains_a.batch(["ab", "bb"])
    right, wrong = (
        contains_a.model(**batch, labels=torch.tensor(x), return_dict=False) for x in ([1, 0], [0, 1])
    )
    assert right[0] < wrong[0] and right[1].shape == (2, 2)


def test_a_test_of_names_that_chooses_nothing_warns(contains_a):
    with pytest.warns(UserWarning, match="no hook point passes"):
        contains_a.verdicts(["ab"], [(lambda name: name.endswith("hook_result"), print)])


@pytest.mark.filterwarnings("error")
def test_patching_the_pattern_of_a_soft_head_warns_and_looking_does_not(tmp_path):
    def nudge(pattern, hook):
        pattern[..., -1] = 1e-30

    def patterns(name):
        return name.endswith("hook_pattern")

    loaded = Loaded(compiled(PATTERNS["soft"]), tmp_path)
    assert loaded.verdicts(["aabb"], [(patterns, lambda pattern, hook: pattern)]) == [True]
    with pytest.warns(UserWarning, match="Patch hook_attn_scores"):
        loaded.verdicts(["aabb"], [(patterns, nudge)])
