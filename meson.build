project(
  'fastgd', 'c', 'cython',
  version: '0.1.0',
  meson_version: '>=1.3',
  default_options: ['c_std=c17', 'buildtype=release', 'warning_level=2'],
)

py = import('python').find_installation(pure: false)

subdir('csrc')
subdir('src/fastgd')
