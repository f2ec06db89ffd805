/* Finds the layout that each of the log's table maps stands for, and reads rows with it. */
#pragma once

#include "../decoder/rows.h"
#include "statements.h"

typedef struct WeirMysqlMaps WeirMysqlMaps;

WeirMysqlMaps *weir_mysql_maps_new (void);
void weir_mysql_maps_free (WeirMysqlMaps *maps);

/* Between transactions: forgets them all if there are many. */
void weir_mysql_maps_trim (WeirMysqlMaps *maps);

/* @after is the point at which the turn ends. */
gboolean weir_mysql_maps_take (WeirMysqlMaps *maps, const WeirMysqlTurn *turn,
                               const WeirMysqlPoint *after, WeirSpan body, GError **error);

/* Adds the records of @rows to the turn's batch until that is full or there are no more. */
gboolean weir_mysql_maps_read (WeirMysqlMaps *maps, const WeirMysqlTurn *turn, WeirMysqlRows *rows,
                               GError **error);
