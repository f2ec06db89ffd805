/* The first byte is an event's type and the rest its body. Type 0 has a point's text instead. */
#include "fuzz.h"
#include "origin/events.h"
#include "origin/point.h"

static void
read_point (WeirSpan bytes, gboolean is_mariadb)
{
  g_autofree char *text = g_strndup (bytes.data, bytes.length), *formatted = NULL;
  g_auto (WeirMysqlPoint) point = { 0 };
  g_autoptr (WeirMysqlGtids) again = NULL;

  if (!weir_mysql_point_parse (text, is_mariadb, &point) || point.gtids == NULL)
    return;
  formatted = weir_mysql_gtids_format (point.gtids);
  again = weir_mysql_gtids_parse (formatted, is_mariadb);
  g_assert_true (weir_mysql_gtids_contain (again, point.gtids)
                 && weir_mysql_gtids_contain (point.gtids, again));
}

static void
read_payload (WeirSpan body)
{
  WeirMysqlPayload *payload = weir_mysql_payload_new ();
  WeirMysqlEvent event;

  if (weir_mysql_payload_open (payload, body, NULL))
    while (weir_mysql_payload_next (payload, &event, NULL) && event.type != WEIR_MYSQL_END_OF_LOG)
      g_assert_cmpuint (event.body.length, <, event.size);
  weir_mysql_payload_free (payload);
}

int
LLVMFuzzerTestOneInput (const uint8_t *data, size_t size)
{
  g_autoptr (GByteArray) scratch = g_byte_array_new ();
  const char *database, *table;
  WeirMysqlOpening opening;
  WeirMysqlEvent event;
  WeirMysqlQuery query;
  gboolean flag = size % 2 != 0;

  if (size == 0)
    return 0;
  event = (WeirMysqlEvent){ .type = data[0], .body = { (const char *) data + 1, size - 1 } };
  for (int is_mariadb = 0; event.type == 0 && is_mariadb < 2; is_mariadb++)
    read_point (event.body, is_mariadb);
  if (weir_mysql_is_gtid_event (event.type) && weir_mysql_opening_parse (&event, &opening, NULL))
    g_assert_cmpuint (strlen (opening.gtid.sequence.tag), <=, WEIR_MYSQL_MAX_TAG);
  if (weir_mysql_is_query_event (event.type)
      && weir_mysql_query_parse (event.type, event.body, flag, scratch, &query, NULL)
      && query.database != NULL)
    g_assert_cmpuint (strlen (query.database), <, size);
  if (event.type == WEIR_MYSQL_TABLE_MAP_EVENT
      && weir_mysql_peek_table_names (event.body, &database, &table, NULL))
    g_assert_cmpuint (strlen (database) + strlen (table), <, size);
  if (event.type == WEIR_MYSQL_XA_PREPARE_EVENT)
    g_free (weir_mysql_xa_prepare_parse (event.body, &flag, NULL));
  if (event.type == WEIR_MYSQL_PAYLOAD_EVENT)
    read_payload (event.body);
  if (weir_mysql_event_parse (event.body, &flag, &event, NULL))
    g_assert_cmpuint (event.body.length, <, size);
  return 0;
}
