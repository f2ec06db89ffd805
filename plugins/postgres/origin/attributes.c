#include "attributes.h"

#include "source.h"

enum
{
  SCHEMA,
  TABLE,
  OPERATION,
  LSN,
  XID,
  TIMESTAMP
};

static const char *const log_names[] = {
  [SCHEMA] = "postgres.cdc.schema",
  [TABLE] = "postgres.cdc.table",
  [OPERATION] = "postgres.cdc.operation",
  [LSN] = "postgres.cdc.lsn",
  [XID] = "postgres.cdc.xid",
  [TIMESTAMP] = "postgres.cdc.timestamp",
  NULL,
};

static const char *const copy_names[] = {
  [SCHEMA] = "postgres.cdc.schema", [TABLE] = "postgres.cdc.table", NULL
};

static const char *
get_attribute (const WeirRecord *record, guint index, WeirArena *arena)
{
  const WeirTransaction *transaction = weir_record_get_transaction (record);

  switch (index)
    {
    case SCHEMA:
      return weir_record_get_table (record)->schema;
    case TABLE:
      return weir_record_get_table (record)->name;
    case OPERATION:
      return weir_capture_name_operation (record);
    case LSN:
      return weir_arena_strdup (
          arena, weir_pg_spell_lsn (weir_capture_read_number (transaction->position)).text);
    case XID:
      return weir_arena_printf (arena, "%" G_GUINT64_FORMAT, transaction->id);
    default:
      return weir_capture_format_time (transaction->time, arena);
    }
}

const WeirOriginAttributes weir_pg_log_attributes = { log_names, get_attribute };
const WeirOriginAttributes weir_pg_copy_attributes = { copy_names, get_attribute };
