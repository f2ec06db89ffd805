/* The replication slot, and the gaps that it may have. */
#pragma once

#include "source.h"

typedef struct
{
  gboolean exists, is_invalidated;
  gint64 holder;     /* The server process that is using it, or 0. */
  guint64 confirmed; /* It has the transactions that commit from here on. */
  guint64 restart;   /* The server keeps its log from here on. */
  guint64 log_end;
} WeirPgSlot;

/* Fails if the name is taken by a slot that weir cannot read. */
gboolean weir_pg_slot_inspect (const WeirPgSource *source, WeirPgSlot *slot, GError **error);
/* The same, but gives a dying process a moment to let go. If it does not, the error is passing. */
gboolean weir_pg_slot_await (const WeirPgSource *source, WeirPgSlot *slot, GError **error);

/* Fails unless the stream can resume at @lsn. */
gboolean weir_pg_slot_check_gap (const WeirPgSource *source, const WeirPgSlot *slot, guint64 lsn,
                                 GError **error);

/* Warns if the server limits the log that it keeps while copies are made. */
gboolean weir_pg_slot_warn_of_limit (const WeirPgSource *source, GError **error);
/* Fails if the server has removed the log that is to follow the copies. */
gboolean weir_pg_slot_check_retention (const WeirPgSource *source, GError **error);

/* Whether changes after @lsn are lost in a way that a copy of every table makes up for. */
gboolean weir_pg_slot_has_gap (const WeirPgSource *source, const WeirPgSlot *slot, guint64 lsn);
/* Drops a slot that could not be read even from a later point. */
gboolean weir_pg_slot_clear_away (const WeirPgSource *source, WeirPgSlot *slot, GError **error);

/* Drops it if it is weir's. */
gboolean weir_pg_slot_drop (const WeirPgSource *source, GError **error);
