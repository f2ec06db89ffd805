keyed_dep = declare_dependency(include_directories: '.', dependencies: portable_dep)
