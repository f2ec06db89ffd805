/* Gathers events into groups, which are what the server gives a GTID: a transaction, a DDL
 * statement, or one half of an XA transaction. The log can hold rows that were rolled back later,
 * so none can be handed on before its group has ended. */
#pragma once

#include "log.h"
#include "spool.h"

typedef enum
{
  WEIR_MYSQL_GROUP_COMMITS,
  WEIR_MYSQL_GROUP_PREPARES,
  WEIR_MYSQL_GROUP_COMMITS_PREPARED,
  WEIR_MYSQL_GROUP_DROPS_PREPARED,
} WeirMysqlEnding;

typedef struct
{
  WeirMysqlOpening opening;
  guint32 server_id;
  WeirMysqlEnding ending;
  char *xa_id;
  gboolean has_ddl;
  /* The bodies of its statements, and of the chosen tables' maps and rows. Whoever takes this puts
   * another in its place. */
  WeirSpool *events;
} WeirMysqlGroup;

typedef struct WeirMysqlGatherer WeirMysqlGatherer;

WeirMysqlGatherer *weir_mysql_gatherer_new (const WeirMysqlSource *source);
void weir_mysql_gatherer_free (WeirMysqlGatherer *gatherer);
G_DEFINE_AUTOPTR_CLEANUP_FUNC (WeirMysqlGatherer, weir_mysql_gatherer_free)

/* Sets @group if @event ends one, and else to NULL. It lasts until the next call. */
gboolean weir_mysql_gatherer_take (WeirMysqlGatherer *gatherer, const WeirMysqlEvent *event,
                                   WeirMysqlGroup **group, GError **error);

gboolean weir_mysql_gatherer_is_in_group (const WeirMysqlGatherer *gatherer);
