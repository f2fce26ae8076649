cli_sources = files(
  'campaign.c',
  'cli.c',
  'compare.c',
  'explain.c',
  'help.c',
  'info.c',
  'main.c',
  'progress.c',
  'report.c',
  'run.c',
  'schema.c',
  'shrink.c',
)
