#include "errors.h"
#include "options.h"
#include "value-private.h"

typedef struct
{
  gint64 first, last;
} Range;

typedef struct
{
  const WeirErrorFlags *flags;
  GArray *ids;
  Range times;
  WeirChosenErrorFunc func;
  gpointer data;
} Filter;

static gboolean
read_id (const char *text, gint64 *id)
{
  return g_ascii_string_to_signed (text + (*text == '#'), 10, 1, G_MAXINT64, id, NULL);
}

static gboolean
read_ids (GStrv texts, GArray *ids, GError **error)
{
  for (; texts != NULL && *texts != NULL; texts++)
    {
      g_auto (GStrv) items = g_strsplit (**texts != '\0' ? *texts : ",", ",", -1);

      for (char **item = items; *item != NULL; item++)
        {
          g_auto (GStrv) ends = g_strsplit (**item != '\0' ? *item : "-", "-", 2);
          Range range;

          if (!read_id (ends[0], &range.first) || !read_id (ends[ends[1] != NULL], &range.last)
              || range.first > range.last)
            {
              weir_fail (error, WEIR_ERROR_INVALID, "--id cannot take \"%s\"", *texts);
              return weir_hint (error, "Write numbers or ranges, such as 7,10-12.");
            }
          g_array_append_val (ids, range);
        }
    }
  return TRUE;
}

static gboolean
read_time (const char *flag, const char *text, gint64 *time, GError **error)
{
  gint64 age;

  if (text == NULL)
    return TRUE;
  if (weir_duration_parse (text, &age))
    *time = g_get_real_time () - age;
  else if (strchr (text, '-') == NULL || !weir_time_parse (text, time))
    {
      weir_fail (error, WEIR_ERROR_INVALID, "%s cannot take \"%s\"", flag, text);
      return weir_hint (error, "Write an age such as 2h, or a date or time such as "
                               "2025-03-01T09:30:00Z. With no offset, it is in UTC.");
    }
  return TRUE;
}

static gboolean
check_statuses (GStrv statuses, GError **error)
{
  for (; statuses != NULL && *statuses != NULL; statuses++)
    if (!g_strv_contains (weir_error_status_names, *statuses))
      {
        g_autofree char *known = g_strjoinv (", ", (char **) weir_error_status_names);

        weir_fail (error, WEIR_ERROR_INVALID, "there is no status \"%s\"", *statuses);
        return weir_hint (error, "The statuses are %s.", known);
      }
  return TRUE;
}

static gboolean
allows (GStrv wanted, const char *value)
{
  return wanted == NULL || g_strv_contains ((const char *const *) wanted, value);
}

static gboolean
has_id (const GArray *ids, gint64 id)
{
  for (guint i = 0; i < ids->len; i++)
    if (id >= g_array_index (ids, Range, i).first && id <= g_array_index (ids, Range, i).last)
      return TRUE;
  return ids->len == 0;
}

static gboolean
has_table (GStrv globs, const WeirRecord *record)
{
  for (char **glob = globs; record != NULL && glob != NULL && *glob != NULL; glob++)
    if (weir_table_matches (weir_record_get_table (record), *glob))
      return TRUE;
  return globs == NULL;
}

static gboolean
has_time (const Filter *filter, const WeirRecord *record)
{
  const WeirRecordError *failure = record != NULL ? weir_record_get_error (record) : NULL;
  gint64 time;

  if (filter->flags->since == NULL && filter->flags->until == NULL)
    return TRUE;
  return failure != NULL && failure->time != NULL && weir_time_parse (failure->time, &time)
         && time >= filter->times.first && time < filter->times.last;
}

static gboolean
consider (const WeirStoredError *stored, gpointer data)
{
  const Filter *filter = data;
  const WeirErrorFlags *flags = filter->flags;
  g_autoptr (WeirArena) arena = NULL;
  const WeirRecord *record;

  if (!has_id (filter->ids, stored->id) || !allows (flags->stages, stored->stage)
      || !allows (flags->codes, stored->code)
      || !allows (flags->statuses, weir_error_status_names[stored->status]))
    return TRUE;
  arena = weir_arena_new ();
  record = weir_stored_error_decode (stored, NULL, arena, NULL);
  return !has_table (flags->tables, record) || !has_time (filter, record)
         || filter->func (stored, record, arena, filter->data);
}

gboolean
weir_choose_errors (WeirState *state, const WeirErrorFlags *flags, WeirChosenErrorFunc func,
                    gpointer data, GError **error)
{
  g_autoptr (GArray) ids = g_array_new (FALSE, FALSE, sizeof (Range));
  Filter filter = { flags, ids, { G_MININT64, G_MAXINT64 }, func, data };

  return read_ids (flags->ids, ids, error) && check_statuses (flags->statuses, error)
         && read_time ("--since", flags->since, &filter.times.first, error)
         && read_time ("--until", flags->until, &filter.times.last, error)
         && weir_error_store_list (state, consider, &filter, error);
}
