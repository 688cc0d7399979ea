project(
  'fastgd', 'c',
  version: '0.1.0',
  meson_version: '>=1.3',
  default_options: ['c_std=c17', 'buildtype=release', 'warning_level=2'],
)

subdir('csrc')

if get_option('core_only')
  executable('check_core', 'tests/core/check_core.c', c_args: core_args, dependencies: core)
else
  add_languages('cython', native: false)
  py = import('python').find_installation(pure: false)
  subdir('src/fastgd')
endif
