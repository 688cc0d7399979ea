core_sources += files(
  'block.c', 'cholesky.c', 'coordinates.c', 'curvature.c', 'feed.c', 'gd.c', 'gram.c', 'lasso.c',
  'moments.c', 'online.c', 'pass.c', 'reflections.c', 'relax.c', 'run.c', 'sgd.c', 'snapshot.c',
  'softmax_gram.c', 'sweeps.c', 'triangular.c',
  'forms/carried.c', 'forms/form.c', 'forms/gram.c', 'forms/krylov.c', 'forms/row_space.c',
)
