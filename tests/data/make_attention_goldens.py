"""The cases of make_goldens.py for attention, from PyTorch's scaled_dot_product_attention."""

import torch
from torch.nn import functional as F
from torch.nn.attention.bias import causal_lower_right

SHAPES = "2x4x3x2:2x2x2x5:2x2x5x3"


def attend(query, key, value, **options):
    return F.scaled_dot_product_attention(query, key.transpose(2, 3), value, enable_gqa=True,
                                          **options)


def attentions(data, emit):
    def case(options, more, shapes=SHAPES, **arguments):
        sizes = ([int(size) for size in shape.split("x")] for shape in shapes.split(":"))
        inputs = dict(zip(("query", "key", "value"), (data(*shape) for shape in sizes)))
        dst = attend(**inputs, **{"scale": 0.75, **arguments})
        emit(f"--sdpa {options} {shapes}", {**inputs, **more}, {"dst": dst})

    given = {"scale": torch.tensor([0.75])}
    case("--scale=none", {}, scale=1)
    case("--scale=div", {"scale": torch.tensor([4])}, scale=0.25)
    case("--scale=mul --mask=causal_top_left", given, is_causal=True)
    case("--scale=mul --mask=causal_top_left", given, "1x2x4x2:1x1x2x3:1x1x3x2", is_causal=True)
    case("--scale=mul --mask=causal_bottom_right", given, attn_mask=causal_lower_right(3, 5))
    for options, shape in (("buffer", (2, 4, 3, 5)), ("buffer_1d", (1, 1, 1, 5)),
                           ("buffer_2d", (1, 1, 3, 5)),
                           ("buffer --mask-dims=Bx1x1xK", (2, 1, 1, 5))):
        mask = data(*shape)
        case(f"--scale=mul --mask={options}", {**given, "mask": mask}, attn_mask=mask)
    keeps = data(1, 4, 3, 5) > -1
    keeps[0, 1, 2] = False
    case("--scale=mul --mask=select --mask-dims=1xHxQxK", {**given, "mask": keeps.double()},
         attn_mask=keeps)

    stored = {"query": data(1, 2, 2, 4), "key": data(1, 2, 4, 3, low=-8, high=7, unit=1),
              "key_scale": data(1, 2, 2, 3, low=1, unit=64),
              "key_zero_point": data(1, 2, 2, 3, low=-2, high=2, unit=1),
              "value": data(1, 2, 3, 2, low=0, unit=1), "value_scale": data(1, 2, 3, 1, low=1)}
    key = ((stored["key"] - stored["key_zero_point"].repeat_interleave(2, 2))
           * stored["key_scale"].repeat_interleave(2, 2))
    emit("--sdpa --dt=f32:s4:u8:f32 --attr-scales=key:15:f32:2x1+value:7 "
         "--attr-zero-points=key:15:s8:2x1+value:common:9 1x2x2x4:1x2x4x3:1x2x3x2", stored,
         {"dst": attend(stored["query"], key, (stored["value"] - 9) * stored["value_scale"])})

    inputs = {"query": data(1, 2, 3, 4), "key": data(1, 1, 4, 5), "value": data(1, 1, 5, 2)}
    emit("--sdpa --dir=FWD_D 1x2x3x4:1x1x4x5:1x1x5x2", inputs,
         {"dst": attend(**inputs), "stats": (inputs["query"] @ inputs["key"] / 2).logsumexp(3)})


def attention_gradients(data, emit):
    def case(options, addends, **more):
        inputs = {"query": data(2, 4, 3, 2), "key": data(2, 2, 2, 5), "value": data(2, 2, 5, 3)}
        for tensor in inputs.values():
            tensor.requires_grad_()
        dst = attend(**inputs, attn_mask=addends, scale=0.25)
        diff_dst = data(*dst.shape)
        dst.backward(diff_dst)
        scores = inputs["query"] @ inputs["key"].repeat_interleave(2, 1) / 4 + addends
        stats = scores.logsumexp(3).nan_to_num(neginf=0)
        emit(f"--sdpa --dir=BWD_D --scale=div {options} {SHAPES}",
             {**inputs, **more, "scale": torch.tensor([4]), "dst": dst, "stats": stats,
              "diff_dst": diff_dst},
             {"diff_" + name: tensor.grad for name, tensor in inputs.items()})

    mask = data(1, 1, 3, 5)
    case("--mask=buffer_2d", mask, mask=mask)
    case("--mask=causal_bottom_right", torch.ones(3, 5).double().tril(2).log())
    keeps = data(1, 4, 3, 5) > -1
    keeps[0, 1, 2] = False
    case("--mask=select --mask-dims=1xHxQxK", keeps.double().log(), mask=keeps.double())
