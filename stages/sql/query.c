/* The origin sql_query. */
#include "capture.h"
#include "follower.h"
#include "origins.h"

#define PARTITION "query"
#define DEFAULT_INTERVAL (10 * G_TIME_SPAN_SECOND)

/* A limit on the whole result that can be taken off, which is what the first group has. */
#define OUTER_LIMIT                                                                                \
  "(?|(\\s+LIMIT\\s+(?:0\\s*,\\s*)?(\\d+)(?:\\s+OFFSET\\s+0)?)$"                                   \
  "|(\\s+FETCH\\s+(?:FIRST|NEXT)\\s+(\\d+)\\s+ROWS?\\s+ONLY)$"                                     \
  "|^\\s*SELECT(\\s+TOP\\s*\\(?\\s*(\\d+)\\b\\s*\\)?)(?!\\s*(?:PERCENT|WITH)\\b))"
/* Any other, but for one of 1, which belongs to a subquery. */
#define INNER_LIMIT                                                                                \
  "\\b(LIMIT|TOP|FIRST|NEXT|ROWNUM\\s*<=?)[\\s(]*(?:0\\s*,\\s*)?([2-9]|\\d\\d+)\\b"

typedef struct
{
  WeirSqlEndpoint endpoint;
  char *query, *offset_column, *initial_offset, *table;
  GPtrArray *key;
  gint64 interval;
} QueryConfig;

typedef struct
{
  WeirContext *context;
  WeirSqlSource *source;
  WeirSqlTrail *trail;
  WeirSqlPursuit pursuit;
  WeirSqlFollower *follower; /* NULL without an offset. */
  WeirArena *arena;
  const char *basis;
  gint64 due;
} Query;

static const WeirOption query_options[] = {
  { .type = WEIR_OPTION_GROUP,
    .offset = G_STRUCT_OFFSET (QueryConfig, endpoint),
    .members = weir_sql_endpoint_options },
  { .name = "query",
    .type = WEIR_OPTION_SCRIPT,
    .flags = WEIR_OPTION_REQUIRED,
    .offset = G_STRUCT_OFFSET (QueryConfig, query),
    .summary = "One SELECT. With `offset_column`, it has `WHERE column > ${OFFSET} ORDER BY "
               "column`." },
  { .name = "offset_column",
    .type = WEIR_OPTION_STRING,
    .offset = G_STRUCT_OFFSET (QueryConfig, offset_column),
    .summary = "The result's column whose value is bound to `${OFFSET}` in the next query. Without "
               "it, each query reads all its rows." },
  { .name = "initial_offset",
    .type = WEIR_OPTION_STRING,
    .offset = G_STRUCT_OFFSET (QueryConfig, initial_offset),
    .summary = "The first value of `${OFFSET}`." },
  { .name = "interval",
    .type = WEIR_OPTION_DURATION,
    .offset = G_STRUCT_OFFSET (QueryConfig, interval),
    .summary = "The pause before the query runs again. By default that is 10s with an offset; "
               "without one, the query runs only once." },
  { .name = "table",
    .type = WEIR_OPTION_STRING,
    .offset = G_STRUCT_OFFSET (QueryConfig, table),
    .summary = "The records' table. By default the one that the columns come from." },
  { .name = "key",
    .type = WEIR_OPTION_STRING,
    .flags = WEIR_OPTION_LIST,
    .offset = G_STRUCT_OFFSET (QueryConfig, key),
    .summary = "The columns that identify a row. With them, records are upserts; without, they "
               "have no operation." },
  { 0 },
};

static void
query_clear (Query *query)
{
  g_clear_pointer (&query->follower, weir_sql_follower_free);
  g_clear_pointer (&query->source, weir_sql_source_close);
  g_clear_pointer (&query->trail, weir_sql_trail_free);
  g_clear_pointer (&query->pursuit.template, weir_sql_template_free);
  g_clear_pointer (&query->arena, weir_arena_unref);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC (Query, query_clear)

static gboolean
find (const char *pattern, const char *sql, GMatchInfo **match)
{
  g_autoptr (GRegex) regex = g_regex_new (pattern, G_REGEX_CASELESS, 0, NULL);

  return g_regex_match (regex, sql, 0, match);
}

static void
find_limit (WeirSqlPursuit *pursuit, WeirArena *arena)
{
  const char *sql = pursuit->template->sql;
  g_autoptr (GMatchInfo) outer = NULL, inner = NULL;
  gboolean is_outer = find (OUTER_LIMIT, sql, &outer);
  int start, end, number;

  pursuit->after = (WeirSqlForms){ .whole = sql };
  if (!is_outer && !find (INNER_LIMIT, sql, &inner))
    return;
  g_match_info_fetch_pos (is_outer ? outer : inner, 1, &start, &end);
  g_match_info_fetch_pos (is_outer ? outer : inner, 2, &number, NULL);
  pursuit->limit = g_ascii_strtoull (sql + number, NULL, 10) - (sql[end - 1] == '<');
  pursuit->after =
      (WeirSqlForms){ sql, is_outer ? weir_arena_printf (arena, "%.*s %s", start, sql, sql + end)
                                    : NULL };
}

/* It stays the same if only the query's spacing or its limit changes. */
static const char *
name_basis (const WeirSqlPursuit *pursuit, WeirArena *arena)
{
  g_autoptr (GRegex) noise =
      g_regex_new (OUTER_LIMIT "|" INNER_LIMIT "|\\s+", G_REGEX_CASELESS, 0, NULL);
  const char *sql = pursuit->after.whole != NULL ? pursuit->after.whole : pursuit->after.limited;
  g_autofree char *bare = g_regex_replace_literal (
      noise, pursuit->column != NULL ? sql : pursuit->template->sql, -1, 0, "", 0, NULL);
  g_autofree char *hash = g_compute_checksum_for_string (G_CHECKSUM_SHA256, bare, -1);

  return weir_arena_printf (arena, "%.16s %s", hash,
                            pursuit->column != NULL ? pursuit->column : "");
}

static gboolean
check_text (const QueryConfig *config, const WeirSqlTemplate *template, GError **error)
{
  static const char *const verbs[] = { "select", "with", "values", "table", "(", NULL };
  g_auto (WeirSqlText) text = weir_sql_text_scan (template->lexicon, template->sql, "?");
  gboolean has_offset = (template->reads & WEIR_SQL_TEMPLATE_OFFSET) != 0;

  if (!g_strv_contains (verbs, text.words[0]))
    {
      weir_fail (error, WEIR_ERROR_INVALID, "the query is not a SELECT");
      return weir_hint (error, "An origin only reads.");
    }
  if (has_offset != (config->offset_column != NULL)
      || has_offset != (config->initial_offset != NULL))
    {
      weir_fail (
          error, WEIR_ERROR_INVALID,
          "${OFFSET}, \"offset_column\" and \"initial_offset\" go together, but %s is missing",
          !has_offset                     ? "${OFFSET}"
          : config->offset_column == NULL ? "\"offset_column\""
                                          : "\"initial_offset\"");
      return weir_hint (error, "Give all three to read new rows, or none to read all rows.");
    }
  if (!has_offset || find ("\\bORDER\\s+BY\\b", template->sql, NULL))
    return TRUE;
  weir_fail (error, WEIR_ERROR_INVALID, "the query has no ORDER BY");
  return weir_hint (error, "End it with ORDER BY %s, or rows could be passed over.",
                    config->offset_column);
}

static void
query_init (Query *query, WeirContext *context)
{
  *query = (Query){ context, .trail = weir_sql_trail_new (PARTITION), .arena = weir_arena_new () };
}

/* A WeirSqlReadText. */
static gboolean
compile (gpointer data, WeirSqlLexicon lexicon, GError **error)
{
  Query *query = data;
  const QueryConfig *config = weir_context_get_config (query->context);

  g_clear_pointer (&query->pursuit.template, weir_sql_template_free);
  query->pursuit = (WeirSqlPursuit){
    .column = config->offset_column,
    .template = weir_sql_template_new (query->context, config->query, lexicon,
                                       WEIR_SQL_TEMPLATE_OFFSET, error),
    .table = config->table,
    .key = config->key,
  };
  if (query->pursuit.template == NULL || !check_text (config, query->pursuit.template, error))
    return FALSE;
  find_limit (&query->pursuit, query->arena);
  query->basis = name_basis (&query->pursuit, query->arena);
  return TRUE;
}

/* With null for the offset. */
static gboolean
start_whole (Query *query, GError **error)
{
  const WeirSqlPursuit *pursuit = &query->pursuit;
  guint count = pursuit->template->n_parameters;
  g_autoptr (WeirArena) arena = weir_arena_new ();
  WeirValue *values = weir_arena_alloc (arena, count * sizeof *values), null = weir_value_null ();

  return weir_sql_template_bind (pursuit->template, NULL, &null, arena, values, error)
         && weir_sql_source_start (query->source, pursuit->template->sql, values, count, TRUE,
                                   error)
         && weir_sql_layout_of_result (query->source, pursuit->table, pursuit->key,
                                       &query->trail->layout, error);
}

static gboolean
spell_as_bytes (const char *text, WeirArena *arena, WeirValue *value)
{
  const char *hex =
      text + (g_str_has_prefix (text, "\\x") || g_str_has_prefix (text, "0x") ? 2 : 0);
  WeirSpan bytes;
  gboolean is_hex = weir_position_parse ((WeirSpan){ hex, strlen (hex) }, arena, &bytes);

  *value = weir_value_bytes (bytes.data, bytes.length);
  return is_hex;
}

static gboolean
spell_as_number (WeirType type, WeirValue *value)
{
  gint64 integer;
  double real;

  if (weir_value_get_integer (value, &integer))
    *value = weir_value_integer (integer);
  else if (weir_value_get_double (value, &real))
    value->type = type == WEIR_TYPE_DECIMAL ? WEIR_TYPE_DECIMAL : WEIR_TYPE_DOUBLE;
  return value->type != WEIR_TYPE_STRING;
}

/* SQLite may keep a time as a number, and the others have values that are before any date. MySQL
 * finds no row at all after one that it cannot read. */
static gboolean
may_be_time (const char *text, WeirSqlLexicon lexicon)
{
  g_autoptr (GError) ignored = NULL;
  WeirValue value = weir_value_string (text);
  WeirDateTime time;

  return weir_datetime_from_value (&value, &time, &ignored) || g_str_has_prefix (text, "0000-")
         || (lexicon != WEIR_SQL_LEXICON_MYSQL
             && (g_ascii_strcasecmp (text, "-infinity") == 0
                 || spell_as_number (WEIR_TYPE_DOUBLE, &value)));
}

/* Some databases compare text with a value of another type as they see fit, and say nothing. */
static gboolean
read_initial_offset (Query *query, const char *text, GError **error)
{
  int index = weir_sql_source_find_column (query->source, query->pursuit.column, error);
  WeirValue *initial = &query->pursuit.initial;
  const char *wanted = NULL;
  WeirType type;

  if (index < 0)
    return FALSE;
  type = query->source->cursor.columns[index].type;
  *initial = weir_value_string (text);
  if (type == WEIR_TYPE_ABSENT)
    spell_as_number (type, initial);
  else if (weir_type_is_number (type) && !spell_as_number (type, initial))
    wanted = "a number";
  else if (type == WEIR_TYPE_BYTES && !spell_as_bytes (text, query->arena, initial))
    wanted = "bytes in hex";
  else if (type >= WEIR_TYPE_DATE && type <= WEIR_TYPE_ZONED_TIMESTAMP
           && !may_be_time (text, query->pursuit.template->lexicon))
    wanted = "a date or a time in ISO 8601";
  return wanted == NULL
         || weir_fail (error, WEIR_ERROR_INVALID,
                       "the initial offset \"%s\" is not %s, which column \"%s\" needs", text,
                       wanted, query->pursuit.column);
}

static gboolean
connect_to (Query *query, WeirContext *context, GError **error)
{
  const QueryConfig *config = weir_context_get_config (context);

  query->source = weir_sql_source_open (context, &config->endpoint, error);
  if (query->source == NULL || !compile (query, query->source->session->dialect->lexicon, error))
    return FALSE;
  if (config->offset_column == NULL)
    return TRUE;
  query->follower = weir_sql_follower_new (query->source, query->trail, &query->pursuit);
  return start_whole (query, error) && read_initial_offset (query, config->initial_offset, error)
         && weir_sql_source_stop (query->source, error);
}

/* Some drivers run a query only for its first row. */
static gboolean
try_query (Query *query, GError **error)
{
  return query->follower != NULL
         || (start_whole (query, error) && weir_sql_source_next (query->source, error));
}

static void
query_check (WeirContext *context)
{
  const QueryConfig *config = weir_context_get_config (context);
  g_auto (Query) query = { 0 };
  GError *error = NULL;
  gboolean is_sound;

  weir_sql_check_endpoint (context, &config->endpoint, &error);
  is_sound = weir_capture_report (context, "url", &error);
  query_init (&query, context);
  if (weir_sql_check_text (&config->endpoint, compile, &query, &error) && is_sound
      && weir_context_may_connect (context) && connect_to (&query, context, &error))
    try_query (&query, &error);
  weir_capture_report (context, query.source == NULL && query.basis != NULL ? "url" : "query",
                       &error);
}

static gboolean
query_open (WeirContext *context, GError **error)
{
  Query *query = weir_context_get_state (context);

  query_init (query, context);
  if (!connect_to (query, context, error))
    return FALSE;
  weir_sql_source_identify (query->source);
  return TRUE;
}

static void
query_close (WeirContext *context)
{
  query_clear (weir_context_get_state (context));
}

static gboolean
query_seek (WeirContext *context, const WeirCheckpoint *slowest, const WeirCheckpoint *furthest,
            GError **error)
{
  const QueryConfig *config = weir_context_get_config (context);
  Query *query = weir_context_get_state (context);
  const WeirSqlBookmark *stored;
  gboolean repeats = query->follower == NULL && config->interval > 0;

  if (!weir_sql_trail_seek (query->trail, context, slowest, error))
    return FALSE;
  stored = weir_sql_trail_get_furthest (query->trail);
  if (repeats && !weir_context_runs_once (context) && stored->time != 0)
    query->due =
        g_get_monotonic_time () + MIN (stored->time - g_get_real_time (), 0) + config->interval;

  if ((stored->values->len == 0 && (stored->time == 0 || repeats))
      || strcmp (stored->basis, query->basis) == 0)
    return TRUE;
  weir_fail (error, WEIR_ERROR_FATAL,
             "the query or its offset column has changed since the stored position, %s",
             stored->label);
  return weir_hint (error, "Put it back, or start over with `weir reset`.%s",
                    stored->values->len > 0
                        ? " To go on from that offset, also make it the \"initial_offset\"."
                        : "");
}

static void
announce_table (WeirSqlTrail *trail)
{
  if (trail->at->number == 0 && !trail->is_open && trail->layout.table->name != NULL)
    weir_sql_trail_add_event (trail, WEIR_EVENT_TABLE);
}

/* One transaction, since no row of such a result tells where to go on from. */
static gboolean
read_whole (Query *query, gboolean *is_done, GError **error)
{
  WeirSqlSource *source = query->source;
  WeirSqlTrail *trail = query->trail;
  g_autofree char *label = NULL;

  if (!source->is_reading && !start_whole (query, error))
    return FALSE;
  announce_table (trail);
  while (source->is_reading && !weir_batch_is_full (trail->batch))
    {
      if (!weir_sql_source_next (source, error))
        return FALSE;
      if (source->is_reading)
        weir_sql_trail_add_row (trail, &source->cursor, source->cursor.row);
    }

  *is_done = !source->is_reading;
  if (source->is_reading)
    return TRUE;
  trail->at->time = g_get_real_time ();
  label = g_strdup_printf ("reading %" G_GUINT64_FORMAT " of the whole result, %" G_GUINT64_FORMAT
                           " rows",
                           trail->at->number + 1, source->n_rows);
  weir_sql_trail_mark (trail, label);
  return TRUE;
}

static gboolean
query_read (WeirContext *context, WeirBatch *batch, GError **error)
{
  const QueryConfig *config = weir_context_get_config (context);
  Query *query = weir_context_get_state (context);
  WeirSqlTrail *trail = query->trail;
  gboolean has_goal = weir_sql_trail_get_goal (trail) != NULL;
  gboolean is_due = TRUE, is_done = FALSE;

  if (query->follower == NULL && config->interval == 0 && !has_goal && trail->at->time != 0)
    {
      weir_context_finish (context);
      return TRUE;
    }
  if (!has_goal && !weir_sql_source_await (query->source, query->due, &is_due, error))
    return FALSE;
  if (!is_due)
    return TRUE;

  weir_sql_trail_enter (trail, batch);
  g_free (trail->at->basis);
  trail->at->basis = g_strdup (query->basis);
  if (query->follower != NULL)
    announce_table (trail);
  if (!(query->follower != NULL ? weir_sql_follower_read (query->follower, &is_done, error)
                                : read_whole (query, &is_done, error)))
    return FALSE;

  if (!is_done || has_goal)
    return TRUE;
  if (weir_context_runs_once (context) || weir_context_is_trial (context))
    weir_context_finish (context);
  query->due =
      g_get_monotonic_time () + (config->interval > 0 ? config->interval : DEFAULT_INTERVAL);
  return TRUE;
}

static gint64
get_interval (WeirContext *context)
{
  const QueryConfig *config = weir_context_get_config (context);

  return config->interval > 0 ? config->interval : DEFAULT_INTERVAL;
}

static gconstpointer
get_interface (const char *name)
{
  static const WeirBacklogInterface backlog = { .get_interval = get_interval };

  return strcmp (name, WEIR_INTERFACE_BACKLOG) == 0 ? &backlog : NULL;
}

const WeirStageDescriptor weir_sql_query_origin = {
  WEIR_DESCRIPTOR (WeirStageDescriptor, WEIR_KIND_ORIGIN, "sql_query"),
  .head.aliases = (const char *const[]){ "jdbc_query_consumer", NULL },
  .summary = "Reads the rows of a SQL query: all of them, or those past an offset.",
  .flags = WEIR_STAGE_GIVES_SAMPLES | WEIR_STAGE_GIVES_STATE,
  .options = query_options,
  .config_size = sizeof (QueryConfig),
  .state_size = sizeof (Query),
  .check = query_check,
  .open = query_open,
  .close = query_close,
  .seek = query_seek,
  .read = query_read,
  .get_interface = get_interface,
};
