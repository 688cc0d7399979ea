core_sources += files(
  'cholesky.c', 'curvature.c', 'feed.c', 'forms.c', 'gd.c', 'gram.c', 'lasso.c', 'moments.c', 'online.c',
  'pass.c', 'run.c', 'sgd.c',
)
