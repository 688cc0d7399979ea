core_sources += files(
  'bootstrap.c', 'coarse.c', 'columns.c', 'deal.c', 'exact_test.c', 'groups.c', 'ranking.c', 'rare.c', 'scale.c',
  'tally.c', 'u_test.c',
)
