cc = meson.get_compiler('c')
core_include = include_directories('.')
core_deps = [dependency('threads'), cc.find_library('m', required: false)]
core_args = ['-D_GNU_SOURCE', '-D_DARWIN_C_SOURCE', '-fno-math-errno']
# A short loop across two cache lines can take half as long again, so its place must not depend on unrelated code.
core_args += ['-falign-functions=64', '-falign-loops=32']

# The same list, in the same order, as FG_EACH_ISA in dispatch.h.
isas = {'baseline': ['-DFG_VECTOR_BYTES=16']}
if host_machine.cpu_family() == 'x86_64'
  avx2 = ['-mavx2', '-mfma', '-mbmi', '-mbmi2', '-mpopcnt']
  isas += {
    'avx2': avx2 + ['-DFG_VECTOR_BYTES=32'],
    'avx512': avx2 + ['-mavx512f', '-mavx512bw', '-mavx512dq', '-mavx512vl', '-DFG_VECTOR_BYTES=64'],
  }
endif

core_sources = files(
  'base/arena.c', 'base/blas.c', 'base/convert.c', 'base/factorize.c', 'base/interrupt.c', 'base/pool.c',
  'base/select.c', 'base/slices.c', 'base/sort.c', 'base/sparse.c', 'base/transpose.c', 'dispatch.c',
)
# Each entry is [name, source, flags], and is compiled once per instruction set.
kernel_units = []
subdir('drivers/linear')
subdir('drivers/ranks')
subdir('kernels/linear')
subdir('kernels/ranks')

kernel_libraries = []
foreach isa, isa_args : isas
  foreach unit : kernel_units
    kernel_libraries += static_library(
      unit[0] + '_' + isa, unit[1],
      c_args: core_args + isa_args + ['-ffp-contract=fast'] + unit[2]
        + ['-DFG_TABLE=fg_@0@_@1@'.format(unit[0], isa)],
      include_directories: core_include,
      gnu_symbol_visibility: 'hidden',
    )
  endforeach
endforeach

core = declare_dependency(
  link_with: static_library(
    'fastgd', core_sources,
    c_args: core_args + ['-ffp-contract=off'],
    include_directories: core_include,
    link_with: kernel_libraries,
    dependencies: core_deps,
    gnu_symbol_visibility: 'hidden',
  ),
  include_directories: core_include,
  dependencies: core_deps,
)
