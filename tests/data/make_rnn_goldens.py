"""The cases of --rnn for make_goldens.py.

PyTorch's own modules compute the cells that it has. The others are written out here, and autograd
gives the gradients of both.
"""

import torch


def module(kind, order=None, **options):
    """Runs torch.nn.RNN, LSTM or GRU on tensors in oneDNN's shapes. `order` maps the gates."""
    def run(src_layer, src_iter, wei_layer, wei_iter, bias, src_iter_c=None, wei_proj=None):
        layers, directions, inputs, gates, channels = wei_layer.shape
        places = order or list(range(gates))
        parameters = {}
        for layer in range(layers):
            for direction in range(directions):
                name = f"l{layer}" + "_reverse" * direction
                at = layer, direction
                second = torch.zeros(gates, channels, dtype=bias.dtype)
                if bias.shape[2] > gates:
                    second = torch.cat([second[:2], bias[at][3:]])
                parameters[f"weight_ih_{name}"] = wei_layer[at][:, places].flatten(1).T
                parameters[f"weight_hh_{name}"] = wei_iter[at][:, places].flatten(1).T
                parameters[f"bias_ih_{name}"] = bias[at][places].flatten()
                parameters[f"bias_hh_{name}"] = second.flatten()
                if wei_proj is not None:
                    parameters[f"weight_hr_{name}"] = wei_proj[at].T
        network = kind(inputs, channels, layers, bidirectional=directions == 2, **options).double()
        state = src_iter.flatten(0, 1)
        if src_iter_c is not None:
            state = state, src_iter_c.flatten(0, 1)
        dst, last = torch.func.functional_call(network, parameters, (src_layer, state))
        if src_iter_c is None:
            return {"dst_layer": dst, "dst_iter": last}
        return {"dst_layer": dst, "dst_iter": last[0], "dst_iter_c": last[1]}

    return run


def summed(run):
    def both(**inputs):
        results = run(**inputs)
        return dict(results, dst_layer=sum(results["dst_layer"].chunk(2, -1)))

    return both


def peephole(src_layer, src_iter, src_iter_c, wei_layer, wei_iter, wei_peephole, bias):
    h, c, p, steps = src_iter[0, 0], src_iter_c[0, 0], wei_peephole[0, 0], []
    for x in src_layer:
        i, f, g, o = (x @ wei_layer[0, 0, :, k] + h @ wei_iter[0, 0, :, k] + bias[0, 0, k]
                      for k in range(4))
        c = (f + p[1] * c).sigmoid() * c + (i + p[0] * c).sigmoid() * g.tanh()
        h = (o + p[2] * c).sigmoid() * c.tanh()
        steps.append(h)
    return {"dst_layer": torch.stack(steps), "dst_iter": h, "dst_iter_c": c}


def augru(src_layer, src_iter, attention, wei_layer, wei_iter, bias):
    h, w, v, b, steps = src_iter[0, 0], wei_layer[0, 0], wei_iter[0, 0], bias[0, 0], []
    for x, a in zip(src_layer, attention):
        u, r = ((x @ w[:, k] + h @ v[:, k] + b[k]).sigmoid() for k in range(2))
        u = (1 - a) * u
        h = u * h + (1 - u) * (x @ w[:, 2] + (r * h) @ v[:, 2] + b[2]).tanh()
        steps.append(h)
    return {"dst_layer": torch.stack(steps), "dst_iter": h}


def recurrences(data, emit):
    torch.manual_seed(0)

    def case(options, run, layers, directions, gates, biases=None, dhc=2, **more):
        shapes = {"src_layer": (3, 2, 2), "src_iter": (layers, directions, 2, 2),
                  "wei_layer": (layers, directions, 2, gates, dhc),
                  "wei_iter": (layers, directions, 2, gates, dhc),
                  "bias": (layers, directions, biases or gates, dhc), **more}
        inputs = {name: data(*shape, unit=32).requires_grad_() for name, shape in shapes.items()}
        results = run(**inputs)
        given = {"diff_" + name: data(*result.shape) for name, result in results.items()}
        torch.autograd.backward(list(results.values()), list(given.values()))
        emit(f"--rnn --prop=BWD_DW --flags=O {options} l{layers}t3mb2sic2dhc{dhc}dic2",
             {**inputs, **given},
             {**results, **{"diff_" + name: tensor.grad for name, tensor in inputs.items()}})

    lstm = "--alg=VANILLA_LSTM"
    case("--activation=TANH --direction=sum", summed(module(torch.nn.RNN)), 1, 2, 1)
    case("--alpha=0", module(torch.nn.RNN, nonlinearity="relu"), 2, 1, 1)
    case(f"{lstm} --direction=concat", module(torch.nn.LSTM), 1, 2, 4, src_iter_c=(1, 2, 2, 2))
    case(f"{lstm} --with-projection=true", module(torch.nn.LSTM, proj_size=2), 2, 1, 4, dhc=3,
         src_iter_c=(2, 1, 2, 3), wei_proj=(2, 1, 3, 2))
    case(f"{lstm} --with-peephole=true", peephole, 1, 1, 4, src_iter_c=(1, 1, 2, 2),
         wei_peephole=(1, 1, 3, 2))
    case("--alg=LBR_GRU", module(torch.nn.GRU, [1, 0, 2]), 2, 1, 3, 4)
    case("--alg=VANILLA_AUGRU", augru, 1, 1, 3, attention=(3, 2, 1))
