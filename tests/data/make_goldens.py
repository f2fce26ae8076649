"""Usage: python3 make_goldens.py >goldens.jsonl

Has PyTorch compute small cases of every op in f64, and their gradients by autograd. Each line has a
case, its inputs and its outputs, as row-major lists. Only this script needs PyTorch.
"""

import json

import torch
from torch.nn import functional as F

from make_attention_goldens import attention_gradients, attentions
from make_rnn_goldens import recurrences

torch.manual_seed(0)


def data(*shape, low=-32, high=32, unit=16):
    return torch.randint(low, high + 1, shape).double() / unit


def emit(case, inputs, outputs):
    def lists(tensors):
        return {name: [float(f"{x:.12g}") for x in tensor.flatten().tolist()]
                for name, tensor in tensors.items()}

    line = {"case": case, "inputs": lists(inputs), "outputs": lists(outputs)}
    print(json.dumps(line, separators=(",", ":")))


def forward(case, function, **inputs):
    emit(case, inputs, {"dst": function(**inputs)})


def backward(case, function, reads, gives, **inputs):
    for tensor in inputs.values():
        tensor.requires_grad_()
    dst = function(**inputs)
    diff_dst = data(*dst.shape)
    dst.backward(diff_dst)
    known = dict(inputs, dst=dst)
    if "variance" in reads:
        known.update(statistics(inputs["src"], is_rms="mean" not in reads))
    emit(case, {"diff_dst": diff_dst, **{name: known[name] for name in reads.split()}},
         {"diff_" + name: inputs[name].grad for name in gives.split()})


def statistics(src, is_rms):
    if is_rms:
        return {"variance": src.square().mean(-1)}
    return {"mean": src.mean(-1), "variance": src.var(-1, correction=0)}


def with_weights(driver, problem, function, src, wei, channels):
    def inputs():
        return {"src": data(*src), "wei": data(*wei), "bia": data(channels)}

    forward(f"{driver} --dir=FWD_B {problem}", function, **inputs())
    backward(f"{driver} --dir=BWD_D {problem}", function, "wei", "src", **inputs())
    backward(f"{driver} --dir=BWD_WB {problem}", function, "src", "wei bia", **inputs())


def contractions():
    with_weights("--conv", "g2mb1ic4ih5iw4oc2oh3ow2kh3kw2sh2sw1dh0dw1ph1pw0",
                 lambda src, wei, bia: F.conv2d(src, wei, bia, (2, 1), (1, 0), (1, 2), 2),
                 (1, 4, 5, 4), (2, 2, 3, 2), 2)
    with_weights("--conv", "mb2ic1id3ih2iw3oc2od2oh2ow1kd2kh1kw3pd0ph0pw0",
                 lambda src, wei, bia: F.conv3d(src, wei, bia), (2, 1, 3, 2, 3), (2, 1, 2, 1, 3), 2)
    # PyTorch has a deconvolution's input channels first.
    with_weights("--deconv", "mb1ic3ih2iw3oc2oh3ow4kh3kw2sh2sw1ph1pw0",
                 lambda src, wei, bia:
                 F.conv_transpose2d(src, wei.transpose(0, 1), bia, (2, 1), (1, 0)),
                 (1, 3, 2, 3), (2, 3, 3, 2), 2)
    with_weights("--ip", "mb2ic3iw2oc4",
                 lambda src, wei, bia: F.linear(src.flatten(1), wei.flatten(1), bia),
                 (2, 3, 2), (4, 3, 2), 4)
    forward("--matmul --bia-dt=f32 --bia_mask=8 --attr-post-ops=gelu_erf+mul:f32:4 2x1x2x3:1x2x3x2",
            lambda src, wei, bia, post_op_1: F.gelu(src @ wei + bia) * post_op_1,
            src=data(2, 1, 2, 3), wei=data(1, 2, 3, 2), bia=data(2), post_op_1=data(2, 1))
    forward("--matmul --dt=u8:s8:f32 --attr-scales=src:common:0.25+wei:per_oc+dst:common:2 "
            "--attr-zero-points=src:common:7 --attr-post-ops=relu:0.5 3x5:5x4",
            lambda src, wei, wei_scale: F.leaky_relu((src - 7) * 0.25 @ (wei * wei_scale), 0.5) / 2,
            src=data(3, 5, low=0, high=255, unit=1), wei=data(5, 4, low=-128, high=127, unit=1),
            wei_scale=data(4, low=1))


def poolings():
    problem = "mb1ic2ih5iw4oh3ow3kh3kw2sh2sw1ph1pw0"
    window = (3, 2), (2, 1), (1, 0)
    for name, function in {
        "max": lambda src: F.max_pool2d(src, *window),
        "avg_p": lambda src: F.avg_pool2d(src, *window, count_include_pad=True),
        "avg_np": lambda src: F.avg_pool2d(src, *window, count_include_pad=False),
    }.items():
        distinct = (torch.randperm(40).double().reshape(1, 2, 5, 4) - 20) / 8
        forward(f"--pool --dir=FWD_I --alg={name} {problem}", function, src=distinct)
        backward(f"--pool --dir=BWD_D --alg={name} {problem}", function,
                 "src" if name == "max" else "", "src", src=distinct)
    src = data(1, 2, 5, 4)
    emit(f"--graph --chain=avgpool:exclude_pad+tanh {problem}", {"src": src},
         {"dst": F.avg_pool2d(src, *window, count_include_pad=False).tanh()})


def elementwise():
    for name, function in {
        "elu --alpha=0.5": lambda src: F.elu(src, 0.5),
        "exp": lambda src: src.exp(),
        "gelu_erf": lambda src: F.gelu(src),
        "gelu_tanh": lambda src: F.gelu(src, approximate="tanh"),
        "log": lambda src: src.log(),
        "logistic": lambda src: src.sigmoid(),
        "mish": lambda src: F.mish(src),
        "pow --alpha=2 --beta=1.5": lambda src: 2 * src ** 1.5,
        "soft_relu --alpha=2": lambda src: F.softplus(src, 2),
        "sqrt": lambda src: src.sqrt(),
        "swish --alpha=1": lambda src: F.silu(src),
        "tanh": lambda src: src.tanh(),
    }.items():
        low = 1 if name.split()[0] in ("log", "pow", "sqrt") else -64
        forward(f"--eltwise --alg={name} 6", function, src=data(6, low=low))
        backward(f"--eltwise --dir=BWD_D --alg={name} 6", function, "src", "src",
                 src=data(6, low=low))
    for name, function in {"div": torch.div, "min": torch.minimum, "ge": torch.ge}.items():
        forward(f"--binary --alg={name} 2x3x2:2x1x2",
                lambda src, src1, function=function: function(src, src1).double(),
                src=data(2, 3, 2), src1=data(2, 1, 2, low=1))
    forward("--reorder --sdt=s8 --attr-scales=src:per_dim_1 --attr-zero-points=src:common:3 2x3x2",
            lambda src, src_scale: (src - 3) * src_scale,
            src=data(2, 3, 2, unit=1), src_scale=data(3, 1, low=1))
    forward("--concat --axis=1 --attr-scales=msrc3:common:0.75 2x1x2:2x3x2:2x0x2:2x2x2",
            lambda src0, src1, src3: torch.cat([src0, src1, 0.75 * src3], 1),
            src0=data(2, 1, 2), src1=data(2, 3, 2), src3=data(2, 2, 2))


def rows():
    for name, function in {"SOFTMAX": F.softmax, "LOGSOFTMAX": F.log_softmax}.items():
        for axis in range(3):
            def along(src, function=function, axis=axis):
                return function(src, axis)

            options = f"--alg={name} --axis={axis} 2x3x4"
            forward(f"--softmax {options}", along, src=data(2, 3, 4, unit=4))
            backward(f"--softmax --dir=BWD_D {options}", along, "dst", "src", src=data(2, 3, 4))
    for flags, function, reads in (
        ("CH", lambda src, scale, shift: F.layer_norm(src, (5,), scale, shift, 0.25), "mean"),
        ("CHM", lambda src, scale, shift: F.rms_norm(src, (5,), scale, 0.25) + shift, ""),
    ):
        options = f"--flags={flags} --eps=0.25 2x2x5"
        inputs = {"src": data(2, 2, 5), "scale": data(5), "shift": data(5)}
        emit(f"--lnorm {options}", inputs,
             {"dst": function(**inputs), **statistics(inputs["src"], "M" in flags)})
        backward(f"--lnorm --dir=BWD_DW {options}", function, f"src scale variance {reads}",
                 "src scale shift", **inputs)


def image_norm(case, function, axes, groups, more=""):
    """`function` normalises over `axes` of src, once its channels are split into `groups`."""
    inputs = {name: data(2, 4, 3) for name in f"src {more}".split()}
    inputs.update(scale=data(4), shift=data(4))
    rows_of_src = inputs["src"].reshape(2, groups, -1)
    known = {"mean": rows_of_src.mean(axes), "variance": rows_of_src.var(axes, correction=0)}
    emit(case, inputs, {"dst": function(**inputs), **known})
    for tensor in inputs.values():
        tensor.requires_grad_()
    diff_dst = data(2, 4, 3)
    function(**inputs).backward(diff_dst)
    reads = {name: tensor for name, tensor in inputs.items() if more or name != "shift"}
    emit(case.replace(" ", " --dir=BWD_DW ", 1), {"diff_dst": diff_dst, **reads, **known},
         {"diff_" + name: tensor.grad for name, tensor in inputs.items()})


def image_norms():
    # A seed of their own keeps these cases the same when others are added.
    torch.manual_seed(1)

    def batch_norm(src, scale, shift):
        return F.batch_norm(src, None, None, scale, shift, training=True, eps=0.25)

    image_norm("--bnorm --flags=CH ic4iw3eps0.25", batch_norm, (0, 2), 4)
    image_norm("--bnorm --flags=CHA ic4iw3eps0.25",
               lambda src, src1, scale, shift: F.relu(batch_norm(src, scale, shift) + src1),
               (0, 2), 4, "src1")
    forward("--bnorm --dir=FWD_I --flags=GCH --attr-post-ops=relu:0.5 ic3ih2",
            lambda src, mean, variance, scale, shift:
            F.leaky_relu(F.batch_norm(src, mean, variance, scale, shift, eps=0.0625), 0.5),
            src=data(2, 3, 2, 2), mean=data(3), variance=data(3, low=1), scale=data(3),
            shift=data(3))
    image_norm("--gnorm --flags=CH g2ic4iw3eps0.25",
               lambda src, scale, shift: F.group_norm(src, 2, scale, shift, 0.25), 2, 2)
    for problem, function in {
        "mb1ic6ih2iw3ls5alpha2k1.5": lambda src: F.local_response_norm(src, 5, 2, 0.75, 1.5),
        "--alg=WITHIN mb1ic6ih2iw3ls3alpha4beta0.5":
        lambda src: src / (1 + 4 * F.avg_pool2d(F.pad(src.square(), [1] * 4), 3, 1)).sqrt(),
    }.items():
        forward(f"--lrn {problem}", function, src=data(1, 6, 2, 3))
        backward(f"--lrn --dir=BWD_D {problem}", function, "src", "src", src=data(1, 6, 2, 3))


def reductions():
    axes = {"dim": (0, 2), "keepdim": True}
    for name, function in {
        "max": lambda src: src.amax(**axes),
        "min": lambda src: src.amin(**axes),
        "sum": lambda src: src.sum(**axes),
        "mean": lambda src: src.mean(**axes),
        "mul": lambda src: src.prod(2).prod(0),
        "norm_lp_sum --p=2.5": lambda src: torch.linalg.vector_norm(src, 2.5, **axes),
        "norm_lp_max --p=2 --eps=6": lambda src: src.square().sum(**axes).clamp(min=6).sqrt(),
        "norm_lp_power_p_sum --p=3 --eps=0.5": lambda src: src.abs().pow(3).sum(**axes) + 0.5,
        "norm_lp_power_p_max --eps=4": lambda src: src.abs().sum(**axes).clamp(min=4),
    }.items():
        forward(f"--reduction --alg={name} 2x3x2:1x3x1", function, src=data(2, 3, 2))
    forward("--sum --sdt=f32:s8:f32 --scales=0.25:-3:1 2x3",
            lambda src0, src1, src2: 0.25 * src0 - 3 * src1 + src2,
            src0=data(2, 3), src1=data(2, 3, unit=1), src2=data(2, 3))


def images():
    def both(driver, problem, function, direction="BWD_D", reads="", **inputs):
        forward(f"{driver} {problem}", function, **inputs)
        backward(f"{driver} --dir={direction} {problem}", function, reads, " ".join(inputs),
                 **inputs)

    # PyTorch takes the number of groups, and not their size.
    both("--shuffle", "--group=2 1x6x2", lambda src: F.channel_shuffle(src, 3), src=data(1, 6, 2))
    both("--prelu", "2x3x4:1x3x1", lambda src, wei: F.prelu(src, wei), "BWD_DW", "src wei",
         src=data(2, 3, 4, low=-4, high=4), wei=data(3))
    for problem, mode, before, after in (
        ("nearest mb1ic2ih3oh5iw4ow2", "nearest-exact", (1, 2, 3, 4), (5, 2)),
        ("linear mb1ic2iw7ow3", "linear", (1, 2, 7), (3,)),
        ("linear mb1ic1id2od3ih3oh2iw2ow5", "trilinear", (1, 1, 2, 3, 2), (3, 2, 5)),
    ):
        both("--resampling", f"--alg={problem}",
             lambda src, mode=mode, after=after: F.interpolate(src, after, mode=mode),
             src=data(*before))


contractions()
poolings()
elementwise()
rows()
image_norms()
recurrences(data, emit)
reductions()
images()
attentions(data, emit)
attention_gradients(data, emit)
