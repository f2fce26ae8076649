# yaml-language-server: $schema=../schema.json
# Recurrent layers of models for translation, speech, text and recommendation.
version: 1
defaults: {op: rnn, prop: [FWD_I, BWD_DW], cfg: [f32, bf16f32]}

cases:
  - alg: VANILLA_LSTM
    problems: [l1t30mb32sic512ngnmt.encoder, l1t1mb64sic1024slc2048ngnmt.decoder]
  - alg: VANILLA_LSTM
    cfg: f32
    problems: [l2t35mb20sic650nptb.medium]
  - alg: VANILLA_LSTM
    direction: concat
    problems: [l1t50mb16sic256ntagger]
  - alg: [VANILLA_GRU, LBR_GRU]
    problems: [l1t50mb16sic512nspeech, l1t100mb64sic128nrecommender]
