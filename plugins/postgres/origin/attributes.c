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
get_operation (const WeirRecord *record)
{
  switch (weir_record_get_operation (record))
    {
    case WEIR_OPERATION_INSERT:
      return "INSERT";
    case WEIR_OPERATION_UPDATE:
      return "UPDATE";
    case WEIR_OPERATION_DELETE:
      return "DELETE";
    case WEIR_OPERATION_NONE:
      return NULL;
    default:
      return "TRUNCATE";
    }
}

static const char *
get_lsn (const WeirTransaction *transaction, WeirArena *arena)
{
  guint64 lsn;

  memcpy (&lsn, transaction->position.data, sizeof lsn);
  return weir_arena_strdup (arena, weir_pg_spell_lsn (GUINT64_FROM_BE (lsn)).text);
}

static const char *
get_timestamp (const WeirTransaction *transaction, WeirArena *arena)
{
  time_t seconds = transaction->time / G_USEC_PER_SEC;
  struct tm parts;
  char text[32];

  if (gmtime_r (&seconds, &parts) == NULL || strftime (text, sizeof text, "%F %T", &parts) == 0)
    return NULL;
  return weir_arena_printf (arena, "%s.%06d+00", text, (int) (transaction->time % G_USEC_PER_SEC));
}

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
      return get_operation (record);
    case LSN:
      return get_lsn (transaction, arena);
    case XID:
      return weir_arena_printf (arena, "%" G_GUINT64_FORMAT, transaction->id);
    default:
      return get_timestamp (transaction, arena);
    }
}

const WeirOriginAttributes weir_pg_log_attributes = { log_names, get_attribute };
const WeirOriginAttributes weir_pg_copy_attributes = { copy_names, get_attribute };
