#include "encoder.h"

gboolean
weir_envelope_get_operation (const WeirRecord *record, WeirArena *arena, WeirOperation *operation,
                             GError **error)
{
  const char *code;

  *operation = weir_record_find_operation (record, arena);
  switch (*operation)
    {
    case WEIR_OPERATION_INSERT:
    case WEIR_OPERATION_DELETE:
    case WEIR_OPERATION_UPDATE:
      return TRUE;
    case WEIR_OPERATION_REPLACE:
    case WEIR_OPERATION_MERGE:
      *operation = WEIR_OPERATION_UPDATE;
      return TRUE;
    case WEIR_OPERATION_UPSERT:
    case WEIR_OPERATION_UNDELETE:
      if (weir_record_get_old (record) != NULL)
        *operation = WEIR_OPERATION_UPDATE;
      else if ((weir_record_get_flags (record) & WEIR_RECORD_SNAPSHOT) == 0
               || *operation == WEIR_OPERATION_UNDELETE)
        *operation = WEIR_OPERATION_INSERT;
      return TRUE;
    default:
      code = weir_record_get_attribute (record, WEIR_OPERATION_ATTRIBUTE, arena);
    }

  if (weir_record_get_event (record) == WEIR_EVENT_TRUNCATE)
    return TRUE;
  if (*operation == WEIR_OPERATION_NONE && (code == NULL || *code == '\0'))
    {
      *operation = WEIR_OPERATION_INSERT;
      return TRUE;
    }
  weir_fail_record (error, "unsupported_operation", "an envelope cannot hold operation \"%s\"",
                    code != NULL ? code : weir_operation_get_name (*operation));
  return weir_hint (error, "Set the record's operation, or drop it with a filter.");
}

gint64
weir_envelope_get_time (const WeirRecord *record)
{
  gint64 time = weir_record_get_first_transaction (record)->time;

  return time != 0 ? time : g_get_real_time ();
}

const WeirValue *
weir_envelope_get_key_value (const WeirRecord *record, const char *name, GError **error)
{
  const WeirValue *value = weir_member (weir_record_get_row (record), name);

  if (value == NULL)
    value = weir_member (weir_record_get_old (record), name);
  if (value != NULL)
    return value;
  weir_fail_record (error, "missing_key", "the record lacks its key's field \"%s\"", name);
  weir_hint (error, "Keep the field, or give the records another key.");
  return NULL;
}
