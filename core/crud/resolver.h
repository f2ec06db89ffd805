/* The one place that decides which operation a CRUD destination applies to a record. */
#pragma once

#include "change-log.h"

#include <weir/option.h>

typedef enum
{
  WEIR_UNSUPPORTED_TO_ERROR,
  WEIR_UNSUPPORTED_DISCARD,
  WEIR_UNSUPPORTED_USE_DEFAULT
} WeirUnsupportedAction;
typedef enum
{
  WEIR_CONFLICT_AUTO,
  WEIR_CONFLICT_CONVERGE,
  WEIR_CONFLICT_ERROR
} WeirConflictAction;
typedef enum
{
  WEIR_MODE_APPLY,
  WEIR_MODE_APPEND
} WeirMode;
typedef enum
{
  WEIR_TRUNCATE_APPLY,
  WEIR_TRUNCATE_IGNORE,
  WEIR_TRUNCATE_STOP
} WeirTruncateAction;

typedef struct
{
  WeirOperation default_operation;
  WeirUnsupportedAction unsupported_operation;
  WeirConflictAction on_conflict;
  WeirMode mode;
  WeirTruncateAction on_truncate;
  WeirChangeLogFormat change_log_format;
} WeirCrudConfig;

extern const WeirOption weir_crud_options[];

/* Whether the default operation is one of the @supported (WEIR_SUPPORTS() bits). */
gboolean weir_crud_check (const WeirCrudConfig *config, guint supported, GError **error);

/* Returns the record, or a copy with the operation to apply. Returns NULL with no error for one
 * that is to be discarded. */
const WeirRecord *weir_crud_resolve (const WeirCrudConfig *config, guint supported,
                                     const WeirRecord *record, WeirArena *arena, GError **error);

/* Whether it has a code, valid or not, in any attribute. */
gboolean weir_crud_names_operation (const WeirRecord *record, WeirArena *arena);

gboolean weir_crud_converges (const WeirCrudConfig *config, const WeirRecord *record);

/* "insert, delete, update". Returns: (transfer full) */
char *weir_crud_describe_operations (guint supported);
