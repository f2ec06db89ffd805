# A store needs only its header.
document_store_dep = declare_dependency(include_directories: '.', dependencies: weir_dep)
