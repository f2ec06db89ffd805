#include "source.h"

#include "publication.h"

#define OLDEST_SERVER 130000

WeirPgConnection *
weir_pg_source_connect (const WeirPgSource *source, gboolean replication, GError **error)
{
  return weir_pg_connect_within (source->context, source->config->url, replication,
                                 source->config->capture.timeout, NULL, error);
}

/* Slots are named across the cluster, in at most 63 lower-case letters, digits and underscores.
 * The hash keeps apart what that leaves out. */
static char *
make_default_name (const char *pipeline, const char *database)
{
  g_autofree char *both = g_strdup_printf ("%zu %s %s", strlen (pipeline), pipeline, database);
  g_autofree char *hash = g_compute_checksum_for_string (G_CHECKSUM_SHA256, both, -1);
  g_autofree char *plain = g_ascii_strdown (pipeline, -1);

  g_strcanon (plain, G_CSET_a_2_z G_CSET_DIGITS, '_');
  return g_strdup_printf ("weir_%.40s_%.12s", plain, hash);
}

/* A position that was reached through one slot and publication says nothing of another's changes.
 */
static char *
make_identity (const WeirPgSource *source, const PGresult *server, const char *default_name)
{
  GString *identity = g_string_new (NULL);

  g_string_printf (identity, "postgres %s/%s", PQgetvalue (server, 0, 0),
                   PQgetvalue (server, 0, 1));
  if (strcmp (source->slot, default_name) != 0)
    g_string_append_printf (identity, ", slot %s", source->slot);
  if (strcmp (source->publication, default_name) != 0)
    g_string_append_printf (identity, ", publication %s", source->publication);
  return g_string_free (identity, FALSE);
}

gboolean
weir_pg_source_open (WeirPgSource *source, WeirContext *context, GError **error)
{
  const WeirPgConfig *config = weir_context_get_config (context);

  return weir_pg_source_open_within (source, context, config->capture.timeout, error);
}

gboolean
weir_pg_source_open_within (WeirPgSource *source, WeirContext *context, gint64 patience,
                            GError **error)
{
  const WeirPgConfig *config = weir_context_get_config (context);
  g_autoptr (PGresult) server = NULL;
  g_autofree char *name = NULL;

  *source = (WeirPgSource){ context, g_memdup2 (config, sizeof *config) };
  source->config->capture = weir_capture_settle (context, &config->capture);
  source->catalog = weir_pg_connect_within (context, config->url, FALSE, patience,
                                            &source->default_schema, error);
  if (source->catalog == NULL)
    return FALSE;
  if (PQserverVersion (source->catalog->conn) < OLDEST_SERVER)
    return weir_fail (error, WEIR_ERROR_FATAL, "cannot read PostgreSQL %s: 13 or later is needed",
                      PQparameterStatus (source->catalog->conn, "server_version"));

  /* What is committed here must reach the disk to reach the stream, but need not reach a standby.
   */
  server = weir_pg_query (
      source->catalog,
      "SET synchronous_commit = local;"
      "SELECT system_identifier, current_database(), CASE WHEN pg_is_in_recovery()"
      " THEN '0/0' ELSE pg_current_wal_flush_lsn() END AS log_end FROM pg_control_system()",
      NULL, error);
  if (server == NULL)
    return FALSE;
  source->opened_at = weir_pg_get_lsn (server, 0, "log_end");

  name = make_default_name (weir_context_get_pipeline_name (context), PQgetvalue (server, 0, 1));
  source->slot = g_strdup (config->slot != NULL ? config->slot : name);
  source->publication = g_strdup (config->publication != NULL ? config->publication : name);
  source->owns_slot = strcmp (source->slot, name) == 0;
  source->identity = make_identity (source, server, name);
  return weir_pg_publication_inspect (source, error);
}

void
weir_pg_source_close (WeirPgSource *source)
{
  g_clear_pointer (&source->catalog, weir_pg_close);
  g_free (source->config);
  g_free (source->default_schema);
  g_free (source->identity);
  g_free (source->slot);
  g_free (source->publication);
}

/* The message follows every commit so far, asynchronous ones too, and its own commit flushes them.
 * It need not be sent: a commit or a keepalive tells that the stream has passed it. */
gboolean
weir_pg_source_make_point (const WeirPgSource *source, guint64 *point, GError **error)
{
  g_autoptr (PGresult) message = weir_pg_query (
      source->catalog, "SELECT pg_logical_emit_message(true, 'weir', '') AS lsn", NULL, error);

  if (message != NULL)
    *point = weir_pg_get_lsn (message, 0, "lsn");
  return message != NULL;
}

char *
weir_pg_spell_sql (const char *sql, const char *const *texts)
{
  GString *filled = g_string_new (NULL);

  for (; *sql != '\0'; sql++)
    if (*sql != '%')
      g_string_append_c (filled, *sql);
    else if (*++sql == 'I')
      weir_pg_append_identifier (filled, *texts++);
    else if (*sql == 'L')
      weir_pg_append_literal (filled, *texts++);
    else
      g_string_append (filled, *texts++);
  return g_string_free (filled, FALSE);
}

PGresult *
weir_pg_ask (WeirPgConnection *connection, const char *sql, const char *const *texts,
             GError **error)
{
  g_autofree char *filled = weir_pg_spell_sql (sql, texts);

  return weir_pg_query (connection, filled, NULL, error);
}

gboolean
weir_pg_tell (WeirPgConnection *connection, const char *sql, const char *const *texts,
              GError **error)
{
  g_autoptr (PGresult) result = weir_pg_ask (connection, sql, texts, error);

  return result != NULL;
}

const char *
weir_pg_get_text (const PGresult *result, int row, const char *name)
{
  return PQgetvalue (result, row, PQfnumber (result, name));
}

const char *
weir_pg_get_optional (const PGresult *result, int row, const char *name)
{
  return PQgetisnull (result, row, PQfnumber (result, name)) ? NULL
                                                             : weir_pg_get_text (result, row, name);
}

gboolean
weir_pg_get_boolean (const PGresult *result, int row, const char *name)
{
  return *weir_pg_get_text (result, row, name) == 't';
}

gint64
weir_pg_get_number (const PGresult *result, int row, const char *name)
{
  return g_ascii_strtoll (weir_pg_get_text (result, row, name), NULL, 10);
}

guint64
weir_pg_get_lsn (const PGresult *result, int row, const char *name)
{
  return weir_pg_parse_lsn (weir_pg_get_text (result, row, name));
}

guint64
weir_pg_parse_lsn (const char *text)
{
  char *slash;
  guint64 high = g_ascii_strtoull (text, &slash, 16);

  return *slash == '/' ? high << 32 | g_ascii_strtoull (slash + 1, NULL, 16) : 0;
}

WeirPgDigits
weir_pg_spell_number (gint64 number)
{
  WeirPgDigits digits;

  g_snprintf (digits.text, sizeof digits.text, "%" G_GINT64_FORMAT, number);
  return digits;
}

WeirPgDigits
weir_pg_spell_lsn (guint64 lsn)
{
  WeirPgDigits digits;

  g_snprintf (digits.text, sizeof digits.text, "%X/%X", (guint32) (lsn >> 32), (guint32) lsn);
  return digits;
}

gboolean
weir_pg_has_sqlstate (const GError *error, const char *sqlstate)
{
  return error != NULL && g_strcmp0 (weir_error_get_sqlstate (error), sqlstate) == 0;
}
