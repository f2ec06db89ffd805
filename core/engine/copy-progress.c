#include "engine-private.h"

/* No stage's id has a dot. */
#define FIGURE_OWNER ".copies"

const char *const weir_copy_state_names[] = { "waiting", "copying", "done" };

struct WeirCopyProgress
{
  pthread_mutex_t lock;
  GPtrArray *copies;    /* WeirCopyReport */
  GHashTable *by_table; /* It owns them and their names. */
  gboolean is_recorded;
};

WeirCopyProgress *
weir_copy_progress_new (void)
{
  WeirCopyProgress *progress = g_new0 (WeirCopyProgress, 1);

  pthread_mutex_init (&progress->lock, NULL);
  progress->copies = g_ptr_array_new ();
  progress->by_table = g_hash_table_new_full (g_str_hash, g_str_equal, g_free, g_free);
  return progress;
}

void
weir_copy_progress_free (WeirCopyProgress *progress)
{
  g_ptr_array_unref (progress->copies);
  g_hash_table_unref (progress->by_table);
  pthread_mutex_destroy (&progress->lock);
  g_free (progress);
}

/* For a caller that holds the lock, and changes the copy. */
static WeirCopyReport *
find_or_add (WeirCopyProgress *progress, const char *schema, const char *name)
{
  g_autofree char *table = weir_table_describe (&(WeirTable){ .schema = schema, .name = name });
  WeirCopyReport *copy = g_hash_table_lookup (progress->by_table, table);

  progress->is_recorded = FALSE;
  if (copy != NULL)
    return copy;
  copy = g_new (WeirCopyReport, 1);
  *copy = (WeirCopyReport){ .table = table, .estimate = -1 };
  g_ptr_array_add (progress->copies, copy);
  g_hash_table_insert (progress->by_table, g_steal_pointer (&table), copy);
  return copy;
}

void
weir_context_plan_copy (WeirContext *context, const char *schema, const char *name, gint64 estimate)
{
  WeirCopyProgress *progress = context->engine->copy_progress;
  WeirCopyReport *copy;

  pthread_mutex_lock (&progress->lock);
  copy = find_or_add (progress, schema, name);
  *copy = (WeirCopyReport){ copy->table, WEIR_COPY_WAITING, 0, estimate > 0 ? estimate : -1 };
  pthread_mutex_unlock (&progress->lock);
}

void
weir_context_advance_copy (WeirContext *context, const char *schema, const char *name, gint64 rows,
                           gboolean is_done)
{
  WeirCopyProgress *progress = context->engine->copy_progress;
  WeirCopyReport *copy;

  pthread_mutex_lock (&progress->lock);
  copy = find_or_add (progress, schema, name);
  copy->state = is_done ? WEIR_COPY_DONE : WEIR_COPY_COPYING;
  copy->rows = rows;
  pthread_mutex_unlock (&progress->lock);
}

void
weir_copy_progress_forget_unfinished (WeirCopyProgress *progress)
{
  pthread_mutex_lock (&progress->lock);
  for (guint i = progress->copies->len; i-- > 0;)
    {
      const WeirCopyReport *copy = progress->copies->pdata[i];

      if (copy->state == WEIR_COPY_DONE)
        continue;
      g_ptr_array_remove_index (progress->copies, i);
      g_hash_table_remove (progress->by_table, copy->table);
      progress->is_recorded = FALSE;
    }
  pthread_mutex_unlock (&progress->lock);
}

WeirCopyList
weir_copy_progress_list (WeirCopyProgress *progress, WeirArena *arena)
{
  WeirCopyList list;

  pthread_mutex_lock (&progress->lock);
  list.count = progress->copies->len;
  list.items = weir_arena_alloc (arena, list.count * sizeof *list.items);
  for (guint i = 0; i < list.count; i++)
    {
      list.items[i] = *(const WeirCopyReport *) progress->copies->pdata[i];
      list.items[i].table = weir_arena_strdup (arena, list.items[i].table);
    }
  pthread_mutex_unlock (&progress->lock);
  return list;
}

/* A line for each copy: its state, rows, estimate and escaped name. */
WeirFigure
weir_copy_progress_to_figure (WeirCopyProgress *progress, WeirArena *arena)
{
  g_autoptr (GString) text = g_string_new (NULL);
  WeirFigure figure = { FIGURE_OWNER, "list" };

  pthread_mutex_lock (&progress->lock);
  for (guint i = 0; !progress->is_recorded && i < progress->copies->len; i++)
    {
      const WeirCopyReport *copy = progress->copies->pdata[i];

      g_string_append_printf (text, "%u %" G_GINT64_FORMAT " %" G_GINT64_FORMAT " ", copy->state,
                              copy->rows, copy->estimate);
      g_string_append_c (g_string_append_uri_escaped (text, copy->table, NULL, TRUE), '\n');
    }
  if (!progress->is_recorded)
    figure.text = weir_arena_strdup (arena, text->str);
  progress->is_recorded = TRUE;
  pthread_mutex_unlock (&progress->lock);
  return figure;
}

void
weir_copy_list_read_figure (WeirCopyList *list, const WeirFigure *figure, WeirArena *arena)
{
  g_auto (GStrv) lines = NULL;

  if (strcmp (figure->stage, FIGURE_OWNER) != 0 || figure->text == NULL)
    return;
  lines = g_strsplit (figure->text, "\n", -1);
  *list =
      (WeirCopyList){ 0, weir_arena_alloc (arena, g_strv_length (lines) * sizeof *list->items) };
  for (guint i = 0; lines[i] != NULL; i++)
    {
      g_auto (GStrv) words = g_strsplit (lines[i], " ", 4);
      g_autofree char *table =
          g_strv_length (words) == 4 ? g_uri_unescape_string (words[3], NULL) : NULL;
      guint64 state;

      if (table != NULL
          && g_ascii_string_to_unsigned (words[0], 10, 0, WEIR_COPY_DONE, &state, NULL))
        list->items[list->count++] =
            (WeirCopyReport){ weir_arena_strdup (arena, table), (WeirCopyState) state,
                              g_ascii_strtoll (words[1], NULL, 10),
                              g_ascii_strtoll (words[2], NULL, 10) };
    }
}
