/* The runtime: and pipeline: functions. Most are worked out while compiling, where a failure of
 * class WEIR_ERROR_INVALID is a mistake in the pipeline. */
#include "functions.h"

#include <glib/gstdio.h>

#define MAX_RESOURCE_MIB 16

static gboolean
give_name (const WeirCall *call, const char *name, WeirValue *result, GError **error)
{
  g_autofree char *valid = name != NULL ? g_utf8_make_valid (name, -1) : NULL;

  if (name == NULL)
    return weir_fail (error, WEIR_ERROR_INVALID,
                      "this function needs the pipeline, which is not known yet at this place");
  return weir_give (result, weir_value_string (weir_arena_strdup (call->arena, valid)));
}

static const WeirPipelineFacts *
get_facts (const WeirCall *call)
{
  static const WeirPipelineFacts none;

  return call->parameters->facts != NULL ? call->parameters->facts : &none;
}

WEIR_FUNCTION (get_parameter)
{
  const char *name = weir_coerce_string (call->arguments[0], call->arena);
  const char *value = call->parameters->lookup (name, call->parameters->data);

  if (value != NULL && g_utf8_validate (value, -1, NULL))
    return give_name (call, value, result, error);
  weir_fail (error, WEIR_ERROR_INVALID, "parameter \"%s\" is not %s", name,
             value != NULL ? "UTF-8" : "set");
  return weir_hint (error, "Set it with -p %s=VALUE, under \"parameters\" or in the environment.",
                    name);
}

WEIR_FUNCTION (get_folder) { return give_name (call, get_facts (call)->folder, result, error); }

WEIR_FUNCTION (load_raw)
{
  const char *name = weir_coerce_string (call->arguments[0], call->arena);
  g_autofree char *path = NULL, *contents = NULL;
  GStatBuf status;
  gsize length = 0;

  if (!get_folder (call, result, error))
    return FALSE;
  path = g_canonicalize_filename (name, get_facts (call)->folder);
  if (g_stat (path, &status) != 0 || !S_ISREG (status.st_mode))
    return weir_give (result, weir_value_null ());
  if (call->arguments[1].as.boolean && (status.st_mode & (S_IRWXG | S_IRWXO)) != 0)
    {
      weir_fail (error, WEIR_ERROR_INVALID, "file \"%s\" is open to others than its owner", name);
      return weir_hint (error, "Run chmod 600 on it.");
    }
  if (status.st_size > (goffset) MAX_RESOURCE_MIB << 20)
    return weir_fail (error, WEIR_ERROR_INVALID, "file \"%s\" is larger than %dMiB", name,
                      MAX_RESOURCE_MIB);
  if (!g_file_get_contents (path, &contents, &length, NULL))
    return weir_give (result, weir_value_null ());
  if (!g_utf8_validate_len (contents, length, NULL))
    return weir_fail (error, WEIR_ERROR_INVALID, "file \"%s\" is not UTF-8 text", name);
  return give_name (call, contents, result, error);
}

WEIR_FUNCTION (load_trimmed)
{
  return load_raw (call, result, error)
         && (result->type == WEIR_TYPE_NULL
             || weir_give_text (result, weir_trim (weir_value_span (result))));
}

WEIR_FUNCTION (count_processors)
{
  return weir_give (result, weir_value_integer (g_get_num_processors ()));
}
WEIR_FUNCTION (get_name) { return give_name (call, get_facts (call)->name, result, error); }
WEIR_FUNCTION (get_user) { return give_name (call, g_get_user_name (), result, error); }
/* StreamSets' word for a pipeline that is not under its version control. */
WEIR_FUNCTION (get_version) { return give_name (call, "UNDEFINED", result, error); }
WEIR_FUNCTION (get_start_time)
{
  return weir_give_instant (call, get_facts (call)->start_time / 1000, result, error);
}

static gboolean
give_if_known (const WeirCall *call, const char *name, WeirValue *result, GError **error)
{
  return name != NULL ? give_name (call, name, result, error)
                      : weir_give (result, weir_value_null ());
}

WEIR_FUNCTION (get_origin)
{
  return give_if_known (call, get_facts (call)->origin_id, result, error);
}

WEIR_FUNCTION (get_error_pipeline)
{
  return give_if_known (
      call, weir_record_get_error (call->record) != NULL ? get_facts (call)->name : NULL, result,
      error);
}

WEIR_FUNCTION (get_error_host)
{
  return give_if_known (call,
                        weir_record_get_error (call->record) != NULL ? g_get_host_name () : NULL,
                        result, error);
}

const WeirFunction weir_run_functions[] = {
  { "runtime:conf", "k", get_parameter },
  { "runtime:loadResource", "kb", load_trimmed },
  { "runtime:loadResourceRaw", "kb", load_raw },
  { "runtime:resourcesDirPath", "", get_folder },
  { "runtime:availableProcessors", "", count_processors },
  { "pipeline:id", "", get_name },
  { "pipeline:name", "", get_name },
  { "pipeline:title", "", get_name },
  { "pipeline:version", "", get_version },
  { "pipeline:user", "", get_user },
  { "pipeline:startTime", "", get_start_time, WEIR_READS_CHANGING },
  { "record:creator", "", get_origin, WEIR_READS_OTHER },
  { "record:errorPipeline", "", get_error_pipeline, WEIR_READS_OTHER },
  { "record:errorCollectorId", "", get_error_host, WEIR_READS_OTHER },
  { 0 },
};
