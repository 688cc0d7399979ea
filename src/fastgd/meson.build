extension_args = cc.get_supported_arguments(
  # Raised by Cython's generated code, not by ours.
  '-Wno-unused-function', '-Wno-unused-parameter', '-Wno-unreachable-code',
) + ['-DNPY_NO_DEPRECATED_API=NPY_2_0_API_VERSION', '-DNPY_TARGET_VERSION=NPY_2_0_API_VERSION']

numpy_include = run_command(py, '-c', 'import numpy; print(numpy.get_include())', check: true).stdout().strip()

py.extension_module(
  '_core', '_core.pyx',
  c_args: extension_args + ['-isystem', numpy_include],
  cython_args: ['--module-name', 'fastgd._core'],
  dependencies: core,
  limited_api: '3.11',
  subdir: 'fastgd',
  install: true,
)

py.install_sources(
  '__init__.py',
  '_core/__init__.pyi',
  '_core/algebra.pyi',
  '_core/batches.pyi',
  '_core/descent.pyi',
  '_core/linear.pyi',
  '_core/ranks.pyi',
  '_core/runtime.pyi',
  '_core/sparse.pyi',
  '_core/tally.pyi',
  '_descent.py',
  '_errors.py',
  '_inputs/__init__.py',
  '_inputs/buffers.py',
  '_inputs/containers.py',
  '_inputs/labels.py',
  '_inputs/matrix.py',
  '_inputs/scalars.py',
  '_inputs/vectors.py',
  '_losses.py',
  '_metrics/__init__.py',
  '_metrics/accumulator.py',
  '_metrics/auc.py',
  '_metrics/columns.py',
  '_metrics/curves.py',
  '_metrics/groups.py',
  '_metrics/inference.py',
  '_metrics/sample.py',
  '_objective.py',
  '_run.py',
  '_runtime.py',
  '_threadpoolctl.py',
  '_types.py',
  'py.typed',
  subdir: 'fastgd',
  preserve_path: true,
)
