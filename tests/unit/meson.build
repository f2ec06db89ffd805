# The tree mirrors the source. Each file is one GTest program. Beside each, what it needs
# besides the core.
unit_tests = {
  'crud/net-effect': [],
  'crud/resolver': [],
  'engine/queue': [],
  'expression/expression': [],
  'expression/functions': [],
  'lua/pattern': [lua_dep],
  'mysql/ddl': [mysql_decoder_dep],
  'mysql/positions': [mysql_decoder_dep],
  'mysql/rows': [mysql_decoder_dep],
  'oracle/mining': [oracle_mining_dep],
  'oracle/redo': [oracle_redo_dep],
  'oracle/values': [oracle_redo_dep],
  'postgres/copy-text': [postgres_decoder_dep],
  'postgres/pgoutput': [postgres_decoder_dep],
  'record/arena': [],
  'record/batch': [],
  'record/checkpoint': [],
  'record/datetime': [],
  'record/decimal': [],
  'record/field-path': [],
  'record/row': [],
  'record/shape': [],
  'record/table': [],
  'record/value': [],
  'source/spool': [source_dep],
  'state/error-store': [],
  'support/log': [],
}

unit_support = static_library('unit-support', 'support.c', dependencies: weir_private_dep)

foreach name, needed : unit_tests
  test(name,
    executable('test-' + name.underscorify(), name + '.c',
      dependencies: [weir_private_dep, needed, cc.find_library('m')],
      link_with: unit_support,
    ),
    args: '--tap',
    env: {'G_TEST_SRCDIR': meson.current_source_dir(), 'G_DEBUG': 'gc-friendly'},
    protocol: 'tap',
    suite: 'unit',
  )
endforeach

test('layers', find_program('layers.sh'), args: layer_libraries, suite: 'unit')
