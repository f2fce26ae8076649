sources += files(
  'corpus.c',
  'coverage.c',
  'draw.c',
  'environments.c',
  'findings.c',
  'fuzz.c',
  'request.c',
  'shared_options.c',
  'to_json.c',
  'triage.c',
  'triggers.c',
)
