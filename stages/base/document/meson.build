# A store needs only its header.
document_store_dep = declare_dependency(include_directories: '.', dependencies: weir_dep)

document_ledger_dep = declare_dependency(
  link_with: static_library('document-ledger', 'ledger.c', 'ledger-format.c', 'ledger-undo.c',
    dependencies: document_store_dep,
    gnu_symbol_visibility: 'hidden',
  ),
  dependencies: document_store_dep,
)
