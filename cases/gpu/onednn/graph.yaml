# yaml-language-server: $schema=../../schema.json
# On a GPU, oneDNN Graph fuses a second dequantised input only if its zero point is zero.
# The counts follow from the patterns in oneDNN 3.13's source. They have not been run on a GPU.
version: 1
defaults:
  labels: [graph, gpu]
  engine: gpu
  expect: {status: passed}

cases:
  - name: second-input-without-zero-point
    op: graph
    chain: deq:0.37:100+maxpool+add:u8:per_tensor:0.59:0+quant:u8:0.71:60
    problems: mb2ic16ih14oh7kh3sh2ph1
    expect: {partitions: 1}
  - name: second-input-with-zero-point
    op: graph
    chain: deq:0.37:100+maxpool+add:u8:per_tensor:0.59:25+quant:u8:0.71:60
    problems: mb2ic16ih14oh7kh3sh2ph1
    expect: {partitions: 2}
