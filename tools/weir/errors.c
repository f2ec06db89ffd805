#include "cli.h"
#include "error-store.h"
#include "record-private.h"

#define MAX_SHOWN_LENGTH 300

typedef struct
{
  gboolean as_json;
  gint64 count;
  char *last_hint;
} Listing;

static void
append_map (GString *out, const char *label, const WeirMap *map)
{
  WeirValue value = weir_value_map (map);
  gsize start;

  if (map == NULL || map->count == 0)
    return;
  g_string_append_printf (out, "\n  %s ", label);
  start = out->len;
  weir_json_append (out, &value);
  if (out->len - start > MAX_SHOWN_LENGTH)
    g_string_append (g_string_truncate (out, start + MAX_SHOWN_LENGTH), "...");
}

static void
print_for_people (const WeirStoredError *stored, Listing *listing)
{
  g_autoptr (WeirArena) arena = weir_arena_new ();
  g_autoptr (GString) out = g_string_new (NULL);
  const WeirRecord *record = weir_stored_error_decode (stored, arena, NULL);
  g_autofree char *table = record != NULL ? weir_table_describe (record->table) : NULL;
  g_autofree char *safe = NULL;

  g_string_printf (out, "#%" G_GINT64_FORMAT "  ", stored->id);
  if (record == NULL)
    g_string_append_len (out, stored->line.data, (gssize) stored->line.length);
  else
    {
      const WeirRecordError *failure = weir_record_get_error (record);

      g_string_append_printf (out, "%s  stage %s  table %s", failure->time, failure->stage, table);
      if (record->operation != WEIR_OPERATION_NONE)
        g_string_append_printf (out, "  %s", weir_operation_get_name (record->operation));
      g_string_append_printf (out, "\n  %s: %s", failure->code, failure->message);
      append_map (out, "row", record->row);
      append_map (out, "old", record->old);
      append_map (out, "attributes", weir_record_collect_attributes (record, TRUE, arena));
    }

  if (stored->hint != NULL && g_strcmp0 (stored->hint, listing->last_hint) != 0)
    g_string_append_printf (out, "\n  hint: %s", stored->hint);
  g_free (listing->last_hint);
  listing->last_hint = g_strdup (stored->hint);
  safe = weir_redact (out->str);
  puts (safe);
}

static gboolean
print_error (const WeirStoredError *stored, gpointer data)
{
  Listing *listing = data;

  listing->count++;
  if (listing->as_json)
    printf ("%.*s\n", (int) stored->line.length, stored->line.data);
  else
    print_for_people (stored, listing);
  return !ferror (stdout);
}

static WeirExit
errors (const WeirFlags *flags, char **arguments)
{
  g_auto (WeirLoaded) loaded = { 0 };
  g_autoptr (WeirState) state = NULL;
  g_autoptr (GError) error = NULL;
  Listing listing = { .as_json = flags->json };
  gboolean listed;

  if (strcmp (arguments[0], "list") != 0)
    {
      weir_fail (&error, WEIR_ERROR_INVALID, "there is no command \"errors %s\"", arguments[0]);
      weir_hint (&error, "The command is: weir errors list P.yaml");
      return weir_cli_fail (error);
    }
  if (!weir_cli_load (flags, arguments[1], (WeirEngineSettings){ 0 }, &loaded))
    return WEIR_EXIT_INVALID;

  state = weir_state_open_to_read (weir_engine_get_state_folder (loaded.engine), &error);
  listed = state != NULL && weir_error_store_list (state, print_error, &listing, &error);
  g_free (listing.last_hint);
  if (!listed)
    return weir_cli_fail (error);
  if (listing.count == 0)
    weir_log_info ("%s has no error records", loaded.pipeline->name);
  return WEIR_EXIT_DONE;
}

const WeirVerb weir_errors_verb = {
  .name = "errors",
  .arguments = "list P.yaml",
  .summary = "Show the records in the error store",
  .min_arguments = 2,
  .max_arguments = 2,
  .run = errors,
};
