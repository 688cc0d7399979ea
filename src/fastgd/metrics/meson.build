py.install_sources('__init__.py', subdir: 'fastgd/metrics')
